"""Quarto runs this last: it adds the tables and publishes the book."""

from screening.report.build.hooks import after_render

after_render()
