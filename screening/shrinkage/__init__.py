"""Empirical Bayes: unpooled contrasts, moderated variances and shrunken effects."""
