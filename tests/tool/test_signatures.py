"""Notebooks and editors read signatures at run time, which evaluates any annotation that is not quoted."""

import inspect

import pytest

import screening as sc
from screening.groups.result import Comparison
from screening.planning.results import Designs, Picks, Plan
from screening.shrinkage.result import Shrinkage

PUBLIC = [*(getattr(sc, name) for name in sc.__all__), Comparison, Designs, Picks, Plan, Shrinkage]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_public_functions_and_methods_show_their_signatures(public):
    members = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else [("", public)]
    for name, function in members:
        if not name.startswith("_") and function.__module__.startswith("screening"):
            assert inspect.signature(function).return_annotation is not inspect.Signature.empty
