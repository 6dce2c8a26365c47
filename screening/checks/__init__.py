"""Quality checks: can these plates, and the model fitted to them, be trusted?"""
