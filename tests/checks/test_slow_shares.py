import pandas as pd

from screening.checks.model import slow_shares


def test_only_a_share_that_passed_despite_slow_mixing_is_explained():
    table = pd.DataFrame(
        [
            ("share", "run", 1.06, 42, True),
            ("share", "batch", 1.0, 900, True),
            ("share", "noise", 1.2, 9, False),
        ],
        columns=["kind", "quantity", "rhat", "ess", "passed"],
    )
    assert "share of run, but" in slow_shares(table)
    assert slow_shares(table[1:]) == ""
