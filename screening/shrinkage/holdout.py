"""Does shrinking help in this screen? Predict replicates that were held out, with and without it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from screening.display import Tabular
from screening.errors import ScreenError
from screening.screen.indices import group_median
from screening.screen.screen import Screen
from screening.shrinkage.contrasts import Contrasts, contrasts
from screening.shrinkage.screen import shrink_screen, why_not_shrunk
from screening.shrinkage.shrink import PriorChoice
from screening.shrinkage.well_noise import DF_FOR_PRIOR

MOST_FOLDS = 4
LEAST_PREDICTED = 5
# Each score, and whether more of it is better.
SCORES = {"squared error": False, "rank correlation": True, "sign agreement": True}


@dataclass(frozen=True, eq=False, repr=False)
class Holdout(Tabular):
    """Raw and shrunken estimates, scored against unpooled estimates from wells that they did not see.

    Attributes:
        unit: What was held out: "batch", "run" or "well".
        predictions: Columns `fold`, `candidate`, `raw`, `shrunk` and `held_out`.
        folds: Columns `fold`, `score`, `raw` and `shrunk`.
        notes: What a reader should know about this test.
    """

    unit: str
    predictions: pd.DataFrame
    folds: pd.DataFrame
    notes: tuple[str, ...]

    def table(self) -> pd.DataFrame:
        """Each score's mean over the folds, and which estimate is `better`: "raw", "shrunk" or "neither"."""
        table = self.folds.groupby("score", sort=False)[["raw", "shrunk"]].mean().reset_index()
        gain = (table["shrunk"] - table["raw"]) * np.where(table["score"].map(SCORES), 1, -1)
        clear = gain.abs() > 0.005 * table["raw"].abs()
        return table.assign(better=np.where(clear, np.where(gain > 0, "shrunk", "raw"), "neither"))

    def summary(self) -> str:
        count, folds = self.predictions["candidate"].nunique(), self.folds["fold"].nunique()
        test = f"Predictions of a held-out {self.unit} for {count:,} candidates, in {folds} folds."
        return " ".join([test, *self.notes])


def holdout(screen: Screen, prior: PriorChoice = "adaptive") -> Holdout:
    """Hold out each replicate in turn, estimate from the rest, and score the estimates on three aims.

    The aims can disagree, so they are scored apart: mean squared error, Spearman's rank correlation, and
    the share of signs that agree. The held-out noise adds equally to both squared errors. Whole batches are
    held out where most repeated candidates span several, and otherwise runs or, failing that, single wells.

    Raises:
        ScreenError: Too few candidates were measured twice.

    Example:
        >>> import screening as sc
        >>> holdout(sc.simulate(noise_sd=0.3, seed=1).screen).table().loc[0, ["score", "better"]].tolist()
        ['squared error', 'shrunk']
    """
    whole = contrasts(screen)
    if reason := why_not_shrunk(whole):
        raise ScreenError(reason)
    unit, fold = _folds(screen)
    tables: list[pd.DataFrame] = []
    borrowed = False
    for number in np.unique(fold[fold >= 0]):
        parts = fold != number, fold == number
        if not all(_can_stand_alone(screen, part) for part in parts):
            continue
        kept, held = (screen.with_wells(screen.wells[part]) for part in parts)
        raw, borrows = _training_contrasts(kept, whole)
        table = pd.DataFrame({"raw": raw.estimate, "shrunk": shrink_screen(raw, prior).mean}, kept.candidates)
        table = table.join(_targets(held), how="inner")
        if len(table) >= LEAST_PREDICTED:
            tables.append(table.reset_index().assign(fold=len(tables) + 1))
            borrowed |= borrows
    if not tables:
        raise ScreenError(
            f"No replicate can be held out. That takes {LEAST_PREDICTED} candidates that were measured "
            "twice, each time beside the control if there is one."
        )
    predictions = pd.concat(tables, ignore_index=True)[["fold", "candidate", "raw", "shrunk", "held_out"]]
    notes = []
    if unit != "batch":
        notes.append(
            "Replicates share their preparation, whose quirks the raw estimate keeps, which favours it."
        )
    if borrowed:
        notes.append(
            "The wells kept could not show the noise, so its one overall size comes from all the wells."
        )
    return Holdout(unit, predictions, pd.concat(map(_scores, tables), ignore_index=True), tuple(notes))


def _folds(screen: Screen) -> tuple[str, np.ndarray]:
    """What to hold out, and each well's fold: whether it is its candidate's first replicate, its second..."""
    index, count = screen.index, len(screen.candidates)
    repeated = (np.bincount(index.label)[:count] > 1).sum()
    for name, unit in ("batch", index.batch), ("run", index.run):
        place = pd.Series(unit).groupby(index.label).rank(method="dense").to_numpy(int) - 1
        if 2 * len(np.unique(index.label[(place > 0) & (index.label < count)])) > repeated:
            return name, group_median(place, unit).astype(int)[unit] % MOST_FOLDS
    # Wells are sorted by their readings, so their order cannot choose the fold.
    shuffled = pd.Series(np.random.default_rng(screen.settings.seed).permutation(len(index.cell)))
    place = shuffled.groupby(index.cell).rank().to_numpy(int) - 1
    return "well", np.where(np.bincount(index.cell)[index.cell] > 1, place % MOST_FOLDS, -1)


def _can_stand_alone(screen: Screen, part: np.ndarray) -> bool:
    present, count = np.unique(screen.index.label[part]), len(screen.candidates)
    has_controls = (present >= count).sum() == len(screen.controls)
    return bool(has_controls and (present < count).sum() >= LEAST_PREDICTED and np.ptp(screen.y[part]) > 0)


def _training_contrasts(kept: Screen, whole: Contrasts) -> tuple[Contrasts, bool]:
    """The contrasts of the wells kept, and whether they had to borrow the whole screen's noise."""
    raw = contrasts(kept)
    assert whole.noise is not None
    if raw.noise is not None and raw.noise.raw_df.sum() >= max(DF_FOR_PRIOR, whole.noise.raw_df.sum() / 10):
        return raw, False
    # One figure for all: a candidate's own variance would give away how far off its held-out well is.
    known = float(np.median(whole.noise.variance)), float(whole.noise.raw_df.sum())
    return contrasts(kept, known_noise=known), True


def _targets(held: Screen) -> pd.Series:
    """The held-out estimates, less those in unlinked batches, which rest on an assumption."""
    targets = pd.Series(contrasts(held).estimate, held.candidates, name="held_out")
    linked = (held.design.presence @ held.design.linked)[: len(targets)] > 0
    return targets[linked] if linked.sum() >= LEAST_PREDICTED else targets


def _scores(table: pd.DataFrame) -> pd.DataFrame:
    estimates, target = table[["raw", "shrunk"]], table["held_out"]
    scores = [
        estimates.sub(target, axis=0).pow(2).mean(),
        table[["raw", "shrunk", "held_out"]].corr("spearman")["held_out"][["raw", "shrunk"]].fillna(0),
        estimates.gt(0).eq(target > 0, axis=0).mean(),
    ]
    return pd.DataFrame(
        scores, pd.MultiIndex.from_product([table["fold"][:1], SCORES], names=["fold", "score"])
    ).reset_index()
