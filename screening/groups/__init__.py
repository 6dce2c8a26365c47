"""Groups against a control, by robust Bayesian estimation."""
