"""The default engine: a blocked Gibbs sampler in Numba that uses the structure of the model."""
