"""The quality chapter: whether the plates can be trusted."""
