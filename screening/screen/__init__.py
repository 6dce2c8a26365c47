"""A screen: its wells on the analysis scale, and what its design can show."""
