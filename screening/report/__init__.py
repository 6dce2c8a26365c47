"""Prose, tables, figures and files made from an analysis. Nothing here computes a statistic."""
