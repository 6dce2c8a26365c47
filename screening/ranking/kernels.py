"""Counting over posterior draws. `scores` has shape (draws, candidates), and higher is better."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from screening.compiled import entry_point

_VALUES_AT_ONCE = 2_000_000


def in_blocks(work: Callable[[slice], None], length: int, width: int) -> None:
    """Run `work` on threads over slices of `length`, each small enough that its copies stay small."""
    size = max(1, _VALUES_AT_ONCE // width)
    blocks = [slice(start, start + size) for start in range(0, length, size)]
    if len(blocks) == 1:
        return work(blocks[0])
    with ThreadPoolExecutor(min(8, os.process_cpu_count() or 1)) as pool:
        list(pool.map(work, blocks))


def ranks(effects: np.ndarray, sign: int) -> np.ndarray:
    """Each candidate's rank in each draw, with 1 for the largest `sign * effect`."""
    draws, count = effects.shape
    result = np.empty((draws, count), np.uint16 if count < 2**16 else np.uint32)
    places = np.arange(count, 0, -1) if sign > 0 else np.arange(1, count + 1)

    def rank_block(block: slice) -> None:
        np.put_along_axis(result[block], np.argsort(effects[block], axis=1), places[None], axis=1)

    in_blocks(rank_block, draws, count)
    return result


def order_statistics(values: np.ndarray, probabilities: tuple[float, ...]) -> np.ndarray:
    """Shape (probabilities, columns): quantiles of each column, as the nearest of its own values."""
    draws, count = values.shape
    places = np.clip(np.round(np.array(probabilities) * (draws + 1)).astype(int) - 1, 0, draws - 1)
    result = np.empty((len(places), count), values.dtype)

    def sort_block(block: slice) -> None:
        # A vectorised sort of whole rows beats a partition.
        columns = _transposed(values[:, block])
        columns.sort(axis=1)
        result[:, block] = columns[:, places].T

    in_blocks(sort_block, count, 4 * draws)
    return result


def wins(rank: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Shape (rows, columns): in how many draws each of `rows` outranks each of `columns`."""
    result = np.empty((len(rows), len(columns)), np.int32)
    rivals = _transposed(rank.take(columns, axis=1))

    def count_block(block: slice) -> None:
        _count_wins(_transposed(rank.take(rows[block], axis=1)), rivals, result[block])

    in_blocks(count_block, len(rows), 4 * len(rank))
    return result


@entry_point
def _transposed(values: np.ndarray) -> np.ndarray:
    """A contiguous transpose, copied in tiles that fit the cache."""
    rows, columns = values.shape
    result = np.empty((columns, rows), values.dtype)
    for top in range(0, rows, 32):
        for column in range(columns):
            for row in range(top, min(top + 32, rows)):
                result[column, row] = values[row, column]
    return result


@entry_point
def _count_wins(own: np.ndarray, rivals: np.ndarray, result: np.ndarray) -> None:
    draws = own.shape[1]
    for j in range(len(rivals)):
        rival = rivals[j]
        for i in range(len(own)):
            row, total = own[i], 0
            # Sixteen-bit sums fill vector registers with four times as many draws as the default would.
            for start in range(0, draws, 2**15):
                mine, theirs, count = row[start : start + 2**15], rival[start : start + 2**15], np.uint16(0)
                for draw in range(len(mine)):
                    count = np.uint16(count + (mine[draw] < theirs[draw]))
                total += int(count)
            result[i, j] = total
