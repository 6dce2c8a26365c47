"""Other people's public screens, downloaded on request from a fixed commit."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from screening.errors import ScreenError
from screening.settings.settings import Settings

ORIGIN = "https://raw.githubusercontent.com"
MIRROR = "SCREENING_MIRROR"
"""An environment variable: an address that serves the same paths, in place of `ORIGIN`."""


@dataclass(frozen=True)
class Example:
    """A public screen.

    Attributes:
        path: Repository, commit and file, below `ORIGIN`.
        sha256: Of the file with a line feed at the end of every line.
        settings: How to read it, and its title and credit.
    """

    path: str
    sha256: str
    settings: dict[str, str]


EXAMPLES = {
    "biofilm": Example(
        "ericmjl/bayesian-analysis-recipes/ec94f9f4e92a74898ba01fe89b201af33370e078/datasets/biofilm.csv",
        "e9e9be6b66ef0d5bfa8ed57545a7838765b12765a6ca88328f4e00985e6a3a6f",
        {
            "title": "Biofilm formed by bacterial isolates",
            "credit": "Eric J. Ma, github.com/ericmjl/bayesian-analysis-recipes, MIT licence.",
            "candidate": "isolate",
            "value": "normalized_measurement",
            "batch": "experiment",
            "replicate": "replicate",
            "control": "ATCC_29212",
        },
    ),
    "nuclease": Example(
        "google-deepmind/nuclease_design/8152b9a6fab95acb70f22e0d9a438df016f20fde/data/liquid_culture.csv",
        "6838be033fcc1408e600464e4e7882ab702632c3429998e3dce10033543bba34",
        {
            "title": "Activity of nuclease variants in liquid culture",
            "credit": "Thomas, Belanger et al. 2024, github.com/google-deepmind/nuclease_design, CC-BY-4.0.",
            "candidate": "strain",
            "value": "activity",
            "batch": "dataset",
            "control": "O1757",
        },
    ),
}


def fetch_example(name: str, folder: Path) -> Settings:
    """The settings of an example, whose file is downloaded to `folder` unless it is already there.

    Raises:
        ScreenError: The download failed, or is not the expected file. Nothing is kept of it.
    """
    import pooch
    import requests

    example, file = EXAMPLES[name], folder / f"{name}.csv"
    url = f"{os.environ.get(MIRROR, ORIGIN).rstrip('/')}/{example.path}"
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, f"sha256:{example.sha256}", file.name, folder, downloader=_download_lines)
    except requests.RequestException as error:
        cause = "there was no answer" if error.response is None else f"status {error.response.status_code}"
        raise ScreenError(
            f"{url} could not be downloaded: {cause}. Check the connection and try again. "
            "An example needs the internet once; your own data never do."
        ) from None
    except ValueError:
        raise ScreenError(
            f"What came from {url} is not the expected file: its SHA-256 differs, so it was discarded. "
            "A proxy or a sign-in page may be in the way. Try again on another network."
        ) from None
    return Settings.checked(data=file, **example.settings)


def _download_lines(url: str, target: str, fetcher: Any) -> None:
    """Download a text file and end its lines alike, since copies of one table differ in that."""
    import pooch

    pooch.HTTPDownloader()(url, target, fetcher)
    file = Path(target)
    file.write_bytes(b"\n".join(file.read_bytes().splitlines()) + b"\n")
