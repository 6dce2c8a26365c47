"""One chain's sweeps, compiled as a whole."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import numpy as np

from screening.compiled import entry_point
from screening.models.draws import Draws
from screening.models.gibbs.censoring import impute_censored
from screening.models.gibbs.crowds import Crowds, shift_crowds
from screening.models.gibbs.hops import hop_between_modes
from screening.models.gibbs.layout import Nodes, Outputs, Wells
from screening.models.gibbs.levels import move_followers
from screening.models.gibbs.links import Links, shift_bridges, shift_links
from screening.models.gibbs.metropolis import FULL_TUNING
from screening.models.gibbs.own_effects import update_own_effects
from screening.models.gibbs.record import record
from screening.models.gibbs.shared_effects import update_shared_effects
from screening.models.gibbs.standouts import update_spoiled_preparations, update_standouts
from screening.models.gibbs.state import Prior, State
from screening.models.gibbs.tails import update_noise_tails


def _compile(source_digest: str) -> Callable[..., str]:
    # Numba's disk cache watches only this file, but its key includes the closure, so all edits count.
    @entry_point
    def run_sweeps(
        wells: Wells,
        nodes: Nodes,
        outputs: Outputs,
        links: Links,
        crowds: Crowds,
        prior: Prior,
        state: State,
        draws: Draws,
        start: int,
        stop: int,
        thin: int,
        stride: int,
        rng: np.random.Generator,
    ) -> str:
        """Run sweeps `start` to `stop`. Negative ones are warm-up; sweep s is kept as draw s / thin."""
        for sweep in range(start, stop):
            tuning = min(FULL_TUNING, -sweep / 400)
            update_shared_effects(wells, nodes, prior, state, tuning, rng)
            update_own_effects(wells, prior, state, tuning, rng)
            hop_between_modes(wells, state, rng)
            if prior.student:
                shift_crowds(crowds, wells, prior, state, rng)
            move_followers(wells, state, rng)
            if prior.student:
                update_noise_tails(wells, prior, state, tuning, rng)
                shift_bridges(wells, state, rng)
                update_standouts(wells, nodes, state, tuning, rng)
                shift_links(links, nodes, state, rng)
                update_spoiled_preparations(wells, state, rng)
            impute_censored(wells, state, rng)
            if sweep >= 0 and sweep % thin == 0:
                record(wells, nodes, outputs, state, draws, sweep // thin, stride)
        return source_digest

    return run_sweeps


_here = Path(__file__).parent
_sources = [
    *sorted(_here.glob("*.py")),
    _here.parent / "priors.py",
    _here.parent / "noise.py",
    _here.parents[1] / "compiled.py",
]
run_sweeps = _compile(sha256(b"".join(source.read_bytes() for source in _sources)).hexdigest())
