"""From a fit to what the lab does next: picks, retests and the design of a screen."""
