"""Quarto runs this first: it reads the screen and computes the analysis."""

from screening.report.build.hooks import before_render

before_render()
