"""Bayesian analysis of laboratory screens: is the assay measuring biology, and which candidates go on?"""

import lazy_loader

# The names in __init__.pyi load on first use, so that reading a file imports no sampler.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
