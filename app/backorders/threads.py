"""Uses the thread budget for work that releases the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from app.parallel import threads

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_BLOCK_ROWS = 2_048


def on_threads(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    with ThreadPoolExecutor(threads()) as executor:
        return list(executor.map(work, items))


def in_blocks(work: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray) -> np.ndarray:
    """`work(matrix)` for work that treats each row alone. Blocks also bound its memory."""
    if len(matrix) <= _BLOCK_ROWS:
        return work(matrix)
    starts = range(0, len(matrix), _BLOCK_ROWS)
    return np.concatenate(on_threads(work, (matrix[at : at + _BLOCK_ROWS] for at in starts)))
