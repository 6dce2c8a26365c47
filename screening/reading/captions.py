"""The names of plates and reads, from the text around their grids."""

import re
from itertools import pairwise

import numpy as np

from screening.reading.numbers import READING

_PLATE_KEY = re.compile(
    r"(?:plate(?:[ _-]?(?:number|name|id|no\.?|barcode))?|barcode|id1)(?: ?\(.*\))?\s*(?:[:=]\s*(.*))?", re.I
)
_READ_KEY = re.compile(r"(?:label|name)\s*(?:[:=]\s*(.*))?", re.I)
_NUMBERED = re.compile(
    r"\b(plate|replicate|rep|run|day|batch|experiment|exp)(?:[ _#-]*[a-z]?\d+|[ _][a-z])(?![^\W_])", re.I
)
_PLATE_TYPE = re.compile(r"well|flat|bottom|\d ?w\b", re.I)
_NOT_A_NAME = re.compile(r"<>|[\\/]|rows?([ \\/]+col\w*)?|(actual |start |end )?(temp|time|date).*|~.*", re.I)


class Captions:
    """Reads down a sheet, and remembers which plate the text last spoke of."""

    def __init__(self, cells: np.ndarray, used: np.ndarray) -> None:
        self._cells, self._used = cells, used
        self._plate: dict[str, str] = {}
        self._barcodes: dict[str, str] = {}
        self._top = -1

    def above(self, top: int, left: int, right: int) -> tuple[str, str]:
        """The plate and the title of the grid whose header spans `left` to `right` in row `top`."""
        beside_another = top == self._top
        start = top
        while start and not self._used[start - 1].any():
            start -= 1
        context = self._cells[start:top, left * beside_another : right + 1].tolist()
        rows = [list(dict.fromkeys(filter(None, row))) for row in self._without_plate_tables(context)]
        corner = self._cells[top, left] if left >= 0 else ""
        self._top, label, titles = top, "", list[str]()
        for texts in [*filter(None, rows), [corner]]:
            plate = _keyed(_PLATE_KEY, texts)
            label = _keyed(_READ_KEY, texts[:2]) or label
            if plate and not _PLATE_TYPE.search(plate):
                plate = f"Plate {plate}" if plate.isdigit() and len(plate) < 4 else plate
                self._plate["plate"] = self._barcodes.get(plate, plate)
                titles = [] if len(texts) > 2 else [*titles, ""]
            elif len(texts) > 1:
                titles = []
            elif texts[0] and not _NOT_A_NAME.fullmatch(texts[0]):
                titles.append(self._without_plate(texts[0]))
        return " ".join(self._plate.values()), label or next(filter(None, titles[:-3:-1]), "")

    def _without_plate_tables(self, rows: list[list[str]]) -> list[list[str]]:
        """Turn a heading Plate with its number underneath, and perhaps a barcode, into 'Plate, number'."""
        for at, (row, below) in enumerate(pairwise(rows)):
            if _PLATE_KEY.fullmatch(row[0]) and below[0].isdigit() and sum(map(bool, row)) > 2:
                barcode = dict(zip(map(str.lower, row), below, strict=True)).get("barcode", "").strip('="')
                if barcode:
                    self._barcodes[f"Plate {below[0]}"] = barcode
                rows[at] = [row[0], below[0]]
        return rows

    def _without_plate(self, title: str) -> str:
        """What a title such as 'Plate 2 - OD600' says besides which plate this is."""
        for match in _NUMBERED.finditer(title):
            self._plate[match[1].lower()] = match[0]
        return _NUMBERED.sub("", title).strip(" -–:,")

    def beside(self, rows: list[int], right: int) -> str:
        """A name that stands to the right of every row."""
        names = set(self._cells[rows, right + 1]) if right + 1 < self._cells.shape[1] else set()
        name = names.pop() if len(names) == 1 else ""
        return "" if len(rows) == 1 and READING.fullmatch(name) else name


def _keyed(key: re.Pattern[str], texts: list[str]) -> str:
    """The value of 'Key: value' at the start of a row, whether it shares the key's cell or has the next."""
    match = key.fullmatch(texts[0])
    if not match:
        return ""
    following = texts[1] if len(texts) > 1 and not re.search(r":( |$)", texts[1]) else ""
    return match[1] or following
