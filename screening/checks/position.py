"""Edge, row and column effects, and hits that cannot be told from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, hstack
from scipy.special import fdtrc

from screening.checks import robust
from screening.checks.evidence import Evidence
from screening.checks.record import FALSE_ALARM, Check
from screening.checks.wording import batch_name, change, line_name, listed, size, spans
from screening.screen.membership import averager, indicators
from screening.screen.screen import Screen

NO_WELLS = "The readings have no well positions."
EFFECT_THAT_MATTERS = 0.25
"""In spreads of the candidates."""
GROUPED_SHARE = 0.35
FEWEST_SPARE = 8


def candidates_move(screen: Screen) -> bool:
    """Whether candidates change both row and column between their wells, which reveals position."""
    design = (screen if screen.settings.position == "auto" else screen.with_settings(position="auto")).design
    return "position" in design.terms and "position" not in design.caveats


def _telling(evidence: Evidence, moving: bool) -> np.ndarray:
    """The wells that position is judged by. Among candidates that stay, a retest moves only the leaders."""
    return evidence.ranked & (evidence.screen.index.row >= 0) & (moving | ~evidence.retested)


@dataclass(frozen=True, eq=False)
class _Contrasts:
    """Independent observations of position, compared within groups.

    Where candidates move, an observation is a candidate in one place, and is compared with the same
    candidate elsewhere. Where they stay, it is a candidate's average, compared with other candidates.
    """

    wells: np.ndarray
    average: csr_array
    group: np.ndarray
    response: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, moving: bool) -> _Contrasts:
        index = evidence.screen.index
        wells = np.flatnonzero(_telling(evidence, moving))
        label = robust.codes(index.label[wells])
        entry = robust.codes(index.cell[wells], index.row[wells], index.column[wells]) if moving else label
        group = label[robust.firsts(entry)] if moving else np.zeros(entry.max() + 1, int)
        average, _ = averager(entry, np.ones(len(entry)))
        response = average @ (evidence.linked if moving else evidence.relative)[wells]
        return cls(wells, average, group, response)

    def _solve(self, x: csr_array, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Weighted least squares with a level for each group: coefficients, residuals and the rank."""
        total = np.bincount(self.group, weight)
        weighted = diags_array(weight) @ x
        sums = indicators(self.group).T @ weighted
        gram = (x.T @ weighted - sums.T @ diags_array(1 / total) @ sums).toarray()

        def centred(values: np.ndarray) -> np.ndarray:
            return values - (np.bincount(self.group, weight * values) / total)[self.group]

        strength, direction = np.linalg.eigh(gram)
        seen = strength > 1e-9 * len(y)
        coefficient = direction[:, seen] @ (direction[:, seen].T @ (weighted.T @ centred(y)) / strength[seen])
        return coefficient, centred(y - x @ coefficient), int(seen.sum())

    def test(self, level: np.ndarray, besides: np.ndarray) -> tuple[np.ndarray, float] | None:
        """Each level's effect (by Huber's loss) and an F test of them (on normal scores), given `besides`."""
        known = self.average @ indicators(besides)
        x = hstack([self.average @ indicators(level), known], format="csr")
        weight = np.ones(len(self.group))
        informative = np.bincount(self.group)[self.group] > 1
        centred = self.response - robust.means(self.response, self.group)[self.group]
        scores = np.nan_to_num(robust.normal_scores(np.where(informative, centred, np.nan), 0 * self.group))
        _, before, base_rank = self._solve(known, scores, weight)
        _, after, rank = self._solve(x, scores, weight)
        df, spare = rank - base_rank, len(scores) - self.group.max() - 1 - rank
        if df < 1 or spare < FEWEST_SPARE:
            return None
        f = (before @ before - after @ after) / df / max(after @ after / spare, 1e-12)
        for _ in range(4):
            coefficient, residual, _ = self._solve(x, self.response, weight)
            weight = np.maximum(robust.huber_weights(residual, robust.spread(residual[informative])), 1e-3)
        return coefficient[: level.max() + 1], float(fdtrc(df, spare, max(f, 0)))


def position_effects(evidence: Evidence) -> list[Check]:
    """The edge against the inside; then rows and columns, beyond what the edge explains."""
    screen, index = evidence.screen, evidence.screen.index
    names = {"edge": "Edge effect", "row": "Row effect", "column": "Column effect"}
    moving = candidates_move(screen)
    if not _telling(evidence, moving).any():
        return [Check(name, "skipped", NO_WELLS) for name in names.values()]
    contrasts = _Contrasts.of(evidence, moving)
    edge = index.edge[contrasts.wells].astype(int)
    checks = []
    for axis, name in names.items():
        lines, level = np.unique(getattr(index, axis)[contrasts.wells], return_inverse=True)
        result = contrasts.test(level, 0 * edge if axis == "edge" else edge)
        if result is None:
            checks.append(
                Check(name, "skipped", f"The layout has too few candidates to show {axis} effects.")
            )
            continue
        effect, chance = result
        if axis == "edge":
            effect, labels = effect - effect[0], ["inside", "edge"]
            finding = f"Wells on the edge read {change(screen, effect[1])} than those inside"
        else:
            effect, labels = effect - np.median(effect), [line_name(axis, line) for line in lines]
            finding = (
                f"The edge aside, {axis}s differ by up to {size(screen, np.ptp(effect))} "
                f"({axis} {labels[effect.argmax()]} is highest and {labels[effect.argmin()]} lowest)"
            )
        table = pd.DataFrame({axis: labels, "wells": np.bincount(level), "effect": effect, "p": chance})
        if chance >= FALSE_ALARM:
            checks.append(Check(name, "pass", f"{finding}, which chance can explain.", evidence=table))
        elif np.abs(effect).max() < EFFECT_THAT_MATTERS * evidence.candidate_spread:
            checks.append(Check(name, "pass", f"{finding}, which is small beside the candidates.", "", table))
        else:
            finding += f". {_consequence(screen, moving)}{_control_on_edge(screen) * (axis == 'edge')}"
            checks.append(Check(name, "warn", finding, _remedy(axis), table))
    return checks


def _consequence(screen: Screen, moving: bool) -> str:
    if "position" in screen.design.terms:
        return "The model corrects for this" + (
            "." if moving else ", on the assumption that candidates were not placed by merit."
        )
    if moving:
        return "The position setting is off, so the model does not correct for this."
    return "Candidates keep their places, so this cannot be told from their own effects and stays in them."


def _control_on_edge(screen: Screen) -> str:
    index = screen.index
    if "position" in screen.design.terms or not screen.controls:
        return ""
    if index.edge[index.label == index.n_candidates].mean() <= 0.5:
        return ""
    return f" {screen.control} lies on the edge, so the effects of all inner candidates carry this too."


def _remedy(axis: str) -> str:
    cause = "Seal the plates or fill the outer wells with medium" if axis == "edge" else "Check the dispenser"
    return f"{cause}, and give each replicate its own random layout."


def grouped_hits(evidence: Evidence) -> Check:
    """Batches in which the row, or the column, that a candidate keeps foretells much of its reading."""
    name, screen, index = "Hits grouped by position", evidence.screen, evidence.screen.index
    if not (index.row >= 0).any():
        return Check(name, "skipped", NO_WELLS)
    if candidates_move(screen):
        return Check(
            name, "pass", "Candidates change places between runs, so position cannot pass for a hit."
        )
    rows = [row for axis in ("row", "column") for row in _share_by_line(evidence, axis)]
    if not rows:
        return Check(name, "skipped", "No batch has enough candidates that keep their row or column.")
    table = pd.DataFrame(rows, columns=["batch", "axis", "share", "p", "best", "best_share"])
    table["flagged"] = (table["p"] < FALSE_ALARM / len(table)) & (table["share"] > GROUPED_SHARE)
    # A few weak lines among ordinary ones are a row or column effect, and make no hits.
    table["flagged"] &= table.pop("best_share") <= 0.75
    found = table[table["flagged"]].sort_values("share", ascending=False, key=lambda share: share.round(9))
    shown = table.assign(batch=screen.batches[table["batch"]])
    if found.empty:
        return Check(name, "pass", "In no batch do the best candidates gather in rows or columns.", "", shown)
    cases = [f"{batch_name(screen, case.batch)} ({case.best})" for case in found.itertuples()]
    finding = (
        f"The best candidates gather by row or column in {listed(cases, '; ')}. They keep those places in "
        "every run, so hits there cannot be told from position."
    )
    remedy = "Measure the leaders again in new, random wells."
    recurs = found["axis"].value_counts().max() > index.n_batches / 2
    if "position" in screen.design.terms and recurs:
        finding += (
            " The model takes a pattern that recurs across plates for position, and may erase real hits."
        )
        remedy += " If they were grouped on purpose, set position to off."
        return Check(name, "fail", finding, remedy, shown)
    return Check(name, "warn", finding, remedy, shown)


def _share_by_line(evidence: Evidence, axis: str) -> list[tuple[int, str, float, float, str, float]]:
    """For each batch, a one-way analysis of its candidates by the row or column that each one keeps."""
    screen, index = evidence.screen, evidence.screen.index
    place, first = getattr(index, axis), robust.firsts(index.cell)
    strays = np.bincount(index.cell, place != place[first][index.cell])
    cells = np.flatnonzero((strays == 0) & (place[first] >= 0) & evidence.ranked[first])
    if not len(cells):
        return []
    merit = screen.settings.sign * robust.means(evidence.relative, index.cell)[cells]
    batch, line = index.cell_batch[cells], place[first][cells]
    group = robust.codes(batch, line)
    group_batch, group_line = (values[robust.firsts(group)] for values in (batch, line))
    members, lines = np.bincount(batch), np.bincount(group_batch)

    def mean_squares(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, within = (
            np.bincount(batch, (values - robust.means(values, by)[by]) ** 2) for by in (batch, group)
        )
        return robust.ratio(total - within, lines - 1), robust.ratio(within, members - lines)

    between, within = mean_squares(robust.normal_scores(merit, batch))
    chance = fdtrc(lines - 1, members - lines, np.maximum(between, 0) / np.maximum(within, 1e-12))
    between, within = mean_squares(merit)
    share = 1 - robust.ratio(within * (members - 1), between * (lines - 1) + within * (members - lines))
    level, rows = robust.medians(merit, group), []
    for tested in np.flatnonzero((lines > 1) & (members - lines >= FEWEST_SPARE)):
        own = slice(*np.searchsorted(group_batch, [tested, tested + 1]))
        high = group_line[own][level[own] >= (level[own].max() + level[own].min()) / 2]
        best = f"{axis}{'s' * (len(high) > 1)} {spans(axis, high)}"
        rows.append((int(tested), axis, share[tested], chance[tested], best, len(high) / lines[tested]))
    return rows
