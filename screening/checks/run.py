"""Run every check."""

from typing import TYPE_CHECKING

from screening.checks import agreement, controls, copies, dead, design, noise, position, shifts, signal
from screening.checks.evidence import Evidence
from screening.checks.record import Checks
from screening.errors import ScreenError
from screening.screen.screen import Screen

if TYPE_CHECKING:
    from screening.models.result import Fit

WELL_COLUMNS = ["batch", "replicate", "well", "row", "column", "candidate", "value", "censored", "y"]


def check(screen: Screen, fit: "Fit | None" = None) -> Checks:
    """Check a screen's layout and readings, without fitting a model.

    Args:
        screen: The screen to check.
        fit: A fit of that screen. With it, the model's findings are added.

    Example:
        >>> import screening as sc
        >>> checks = sc.check(sc.simulate(plate=48, shuffle=True, edge_effect=0.2).screen)
        >>> checks["Edge effect"].verdict
        'warn'
    """
    evidence = Evidence(screen)
    items = [
        design.left_out_wells(evidence),
        design.replication(evidence),
        design.linked_batches(evidence),
        copies.copied_values(evidence),
        shifts.shifted_runs(evidence),
        dead.dead_regions(evidence),
        agreement.replicate_agreement(evidence),
        noise.outlying_wells(evidence),
        *position.position_effects(evidence),
        position.grouped_hits(evidence),
        controls.control_drift(evidence),
        controls.lone_control(evidence),
        controls.control_separation(evidence),
        noise.noise_level(evidence),
        signal.repeatability(evidence),
        signal.detectable_change(evidence),
    ]
    wells = screen.wells[WELL_COLUMNS].assign(
        relative=evidence.relative, residual=evidence.residual, z=evidence.z, outlying=evidence.outlying
    )
    if fit is not None:
        from screening.checks import model
        from screening.models.prediction import well_table

        if not fit.screen.wells[WELL_COLUMNS].equals(wells[WELL_COLUMNS]):
            raise ScreenError("The fit is of other readings than the screen's. Fit this screen first.")
        fitted = well_table(fit)
        items += [
            model.convergence(fit),
            model.biology(fit),
            model.predictive(fit),
            model.wells_set_aside(fit, fitted),
            model.preparations_set_aside(fit),
            model.batch_width(fit),
            model.position_term(fit),
        ]
        wells = wells.assign(
            fitted=fitted["fitted"], model_residual=fitted["residual"], p_outlier=fitted["p_outlier"]
        )
    return Checks(tuple(items), wells)
