"""One way to lay out a screen, and how it fares on simulated screens."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, eye_array, hstack
from scipy.sparse.linalg import splu

from screening.planning.guess import Guess

# The control and the overall mean are all but free: this many times the spread of everything else.
_VAGUE = 30.0


@dataclass(frozen=True)
class Layout:
    """How a fixed number of wells is spent. What the controls and bridges take, the candidates lose.

    Attributes:
        replicates: Runs in each batch.
        control_wells, bridges: Wells of the control, and further labels, in every run.
        split: Whether a candidate's replicates go to different batches, each with its own preparation.
        complete: Whether, short of room, some candidates are left out so that the rest get every replicate.
            Otherwise some get fewer wells.
    """

    replicates: int = 2
    batches: int = 3
    control_wells: int = 2
    bridges: int = 4
    split: bool = False
    complete: bool = False

    def room(self, wells: int) -> np.ndarray:
        """Shape (runs,). The wells that each run has for candidates."""
        runs = self.batches * self.replicates
        return (wells + np.arange(runs)[::-1]) // runs - self.control_wells - self.bridges

    def fill(self, wells: int, candidates: int) -> tuple[np.ndarray, np.ndarray]:
        """Each well's label and run. Labels count the candidates, then the bridges, then the control.

        Each run takes up its share of the candidates where the run before left off, and may repeat some.
        """
        shared = candidates + np.r_[np.arange(self.bridges), np.full(self.control_wells, self.bridges)]
        shares = np.array_split(np.arange(candidates), self.batches)
        labels = []
        for run, room in enumerate(self.room(wells)):
            batch, replicate = divmod(run, self.replicates)
            members = shares[(batch + replicate * self.split) % self.batches]
            turn = 0 if self.complete and room < len(members) else -replicate * room
            labels.append(np.r_[shared, np.resize(np.roll(members, turn), room)])
        return np.concatenate(labels), np.repeat(np.arange(len(labels)), list(map(len, labels)))


def try_layout(
    layout: Layout,
    wells: int,
    library: np.ndarray,
    guess: Guess,
    top: int,
    screens: int,
    seed: tuple[int, ...],
) -> np.ndarray:
    """Simulate screens, and estimate each by the screen model with normal tails and known variances.

    The posterior mean is then linear in the readings, so one factorisation serves every screen. The same
    `seed` gives every layout the same true effects.

    Args:
        library: Shape (candidates,). Each candidate's library.

    Returns:
        Shape (screens, 3): the share of the true `top` among the leaders, whether the true best is among
        them, and the mean squared error of the effects over the control (missing without one).
    """
    count, rng = len(library), np.random.default_rng(seed)
    label, run = layout.fill(wells, count)
    batch, ranked = run // layout.replicates, label < count
    labels, libraries = count + layout.bridges + 1, library.max() + 1
    vague = _VAGUE * float(np.linalg.norm(list(guess.model_dump().values())))
    own = guess.candidate_sd * rng.standard_normal((count, screens))
    truth = own + (guess.library_sd * rng.standard_normal((libraries, screens)))[library]
    bridges = guess.candidate_sd * rng.standard_normal((layout.bridges, screens))

    def term(level: np.ndarray, levels: int, scale: np.ndarray | float) -> csc_array:
        return csc_array((np.broadcast_to(scale, wells), (np.arange(wells), level)), shape=(wells, levels))

    cells, cell = np.unique(label * layout.batches + batch, return_inverse=True)
    preparations = term(cell, len(cells), guess.preparation_sd)
    plates = hstack([term(run, run.max() + 1, guess.run_sd), term(batch, layout.batches, guess.batch_sd)])
    y = np.r_[truth, bridges, np.zeros((1, screens))][label] + guess.noise_sd * rng.standard_normal(
        (wells, screens)
    )
    for part in (preparations, plates):
        y += part @ rng.standard_normal((part.shape[1], screens))

    # Each term has unit prior variance. The many small ones come first, so that the factors stay sparse.
    terms = [
        preparations,
        term(label, labels, np.where(label == labels - 1, vague, guess.candidate_sd)),
        term(library[label * ranked], libraries, guess.library_sd * ranked),
        plates,
        term(0 * run, 1, vague),
    ]
    design = hstack(terms, format="csc") / guess.noise_sd
    precision = csc_array(design.T @ design + eye_array(design.shape[1]))
    solved = splu(precision, permc_spec="NATURAL", diag_pivot_thresh=0).solve(design.T @ y / guess.noise_sd)
    of_label, of_library, _ = np.split(solved[len(cells) :], [labels, labels + libraries])
    estimate = guess.candidate_sd * of_label[:count] + guess.library_sd * of_library[library]

    seen = np.bincount(label, minlength=count)[:count] > 0
    leaders = np.argpartition(np.where(seen[:, None], -estimate, np.inf), top - 1, axis=0)[:top]
    chosen = np.where(seen[leaders], np.take_along_axis(truth, leaders, 0), -np.inf)
    error = ((estimate - vague * of_label[-1] - truth)[seen] ** 2).mean(axis=0)
    return np.column_stack(
        [
            (chosen >= np.partition(truth, -top, axis=0)[-top]).mean(axis=0),
            chosen.max(axis=0) == truth.max(axis=0),
            error if layout.control_wells else np.full(screens, np.nan),
        ]
    )
