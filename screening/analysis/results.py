"""The tables that an analysis hands to the lab."""

import pandas as pd

from screening.analysis.pipeline import DECISION, Analysis


def candidate_table(analysis: Analysis) -> pd.DataFrame:
    """Every candidate and its decision, best first. Without replication there are no probabilities."""

    def compute() -> pd.DataFrame:
        from screening.analysis.decisions import picks
        from screening.ranking.evidence import adjusted_table

        table = analysis.ranking.table() if analysis.replicated else adjusted_table(analysis.screen)
        decided = picks(analysis).table().set_index("candidate").filter(["decision", "reason", "p_false"])
        table = table.rename(columns={name: f"{name}_input" for name in decided})
        after = list(table.columns).index("raw_mean")
        added = decided.loc[table["candidate"]].set_axis(table.index)
        return pd.concat([table.iloc[:, :after], added, table.iloc[:, after:]], axis=1)

    return analysis.stage("candidates", compute, *DECISION).copy()


def control_table(analysis: Analysis) -> pd.DataFrame:
    """The effect of each further control, relative to the first."""
    if not analysis.replicated or len(analysis.screen.controls) < 2:
        return pd.DataFrame(columns=["control", "effect", "lower", "upper"])
    effects = analysis.fit.posterior["control_effect"].isel(control=slice(1, None))
    return analysis.fit.summarise(effects).rename(columns={"mean": "effect"}).reset_index()


def result_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """Each table by the name of its file. Every name is always there, if only with an empty table."""
    no_variance = pd.DataFrame(columns=["source", "share", "lower", "upper", "scale"])
    return {
        "candidates": candidate_table(analysis),
        "variance": analysis.fit.variance_table() if analysis.replicated else no_variance,
        "checks": analysis.checks.table(),
        "controls": control_table(analysis),
        "left-out": analysis.screen.readings.left_out.reset_index(drop=True),
    }
