"""The stages of an analysis, each computed once and cached."""
