"""The shrinkage chapter: letting precision decide how far to trust an effect."""
