"""The decomposition chapter: where the variance comes from, and whether the fit can be believed."""
