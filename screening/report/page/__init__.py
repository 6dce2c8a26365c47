"""What every chapter is made of: text, tables and figures in one style."""
