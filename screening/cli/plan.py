"""`screening plan`: the retest after a screen, and the layout before one."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from screening.cli.console import say, say_screen
from screening.cli.options import takes_settings
from screening.errors import ScreenError
from screening.settings.settings import Settings

ROWS_SHOWN = 15


def _files_optional(command: Callable[..., None]) -> Callable[..., None]:
    """Before a screen there may be no file to give."""

    @wraps(command)
    def run(files: list[Path] | None, **arguments: Any) -> None:
        command(files or [], **arguments)

    signature = inspect.signature(command)
    parameters = [p.replace(default=None) if p.name == "files" else p for p in signature.parameters.values()]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return run


def _before(text: str) -> Any:
    return typer.Option(help=text, metavar="NUMBER", rich_help_panel="Before a screen")


@_files_optional
@takes_settings
def plan(
    settings: Settings,
    wells: Annotated[int | None, typer.Option(help="Wells to spend, controls and bridges included.")] = None,
    batches: Annotated[int | None, typer.Option(help="Batches to spread them over.")] = None,
    plate_size: Annotated[int | None, typer.Option(help="Wells on a retest plate, such as 384.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder for the files. A retest's default: retest."),
    ] = None,
    design: Annotated[
        bool, typer.Option("--design", help="Take FILE as a pilot.", rich_help_panel="Before a screen")
    ] = False,
    candidates: Annotated[int | None, _before("How many candidates you mean to screen.")] = None,
    candidate_sd: Annotated[float | None, _before("Spread of the true effects; 0.2 is about 20%.")] = None,
    noise_sd: Annotated[float | None, _before("Spread of repeated wells.")] = None,
    preparation_sd: Annotated[float | None, _before("Spread of a candidate between batches.")] = None,
    batch_sd: Annotated[float | None, _before("Spread of the batches.")] = None,
    run_sd: Annotated[float | None, _before("Spread of the runs within a batch.")] = None,
    library_sd: Annotated[float | None, _before("Spread of the libraries' true means.")] = None,
) -> None:
    """Plan a retest of FILE, with plate maps. With --design or --candidates, compare layouts for a screen."""
    guessed = {name: size for name, size in locals().items() if name.endswith("_sd") and size is not None}
    if design or candidates is not None:
        if plate_size is not None:
            raise ScreenError("--plate-size is for a retest. For a design, give the number of --batches.")
        _compare(settings, out, candidates=candidates, wells=wells, batches=batches, **guessed)
    elif not settings.plate_files():
        raise ScreenError("Give a screen to plan its retest, or --candidates 200 to plan a first screen.")
    elif guessed:
        raise ScreenError("A retest takes its noise from the screen. To compare layouts, add --design.")
    else:
        _retest(settings, out or Path("retest"), wells, batches, plate_size)


def _retest(settings: Settings, out: Path, wells: int | None, batches: int | None, plate: int | None) -> None:
    from screening.analysis.pipeline import Analysis
    from screening.planning.plan import plan
    from screening.report.advice import plan_sentences
    from screening.report.plan_files import require_free, write_plan

    require_free(out)
    analysis = Analysis(settings)
    say_screen(analysis.screen)
    known = analysis.fit if analysis.replicated else analysis.screen
    second = plan(known, wells, batches=batches, plate=plate)
    advice = write_plan(second, out)
    shown = second.table().head(ROWS_SHOWN)[["rank", "candidate", "wells", "why"]]
    say(f"\n{' '.join(plan_sentences(second))}\n\n{shown.to_string(index=False)}\n")
    if wells and second.wells < wells:
        say(f"The other {wells - second.wells:,} wells would add next to nothing, and are left over.")
    say(f"Wrote the plan in {out}; plan.csv lists every candidate in it. {advice}")


def _compare(settings: Settings, out: Path | None, **sizes: Any) -> None:
    from screening.analysis.pipeline import Analysis
    from screening.planning.designs import compare_designs
    from screening.report.advice import design_sentence, design_table
    from screening.report.export import write_csv
    from screening.report.plan_files import require_free

    if out:
        require_free(out)
    pilot = Analysis(settings).fit if settings.plate_files() else None
    designs = compare_designs(pilot, top=settings.places, seed=settings.seed, **sizes)
    assumed = ", ".join(f"{name.removesuffix('_sd')} {size:.2g}" for name, size in designs.guess)
    say(f"{designs.candidates:,} candidates in {designs.wells:,} wells. Standard deviations: {assumed}.\n")
    say(f"{design_table(designs).to_string(index=False)}\n")
    say(f"Each ± is one Monte Carlo error, from {designs.screens:,} screens. {design_sentence(designs)}")
    if out:
        require_free(out)
        write_csv(designs.table(), out / "designs.csv")
        (out / ".gitignore").write_text("*\n")
        say(f"Wrote designs.csv in {out}")
