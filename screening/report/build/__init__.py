"""Running Quarto, and what happens before and after it."""
