"""From files as labs save them to one tidy table of readings."""
