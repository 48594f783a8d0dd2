"""What every format gives the typing: a header, and cells a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

# A batch becomes a row group. Wide tables get shorter ones, so that memory stays flat.
BATCH_ROWS = 128 * 1024
BATCH_BYTES = 32 << 20


@dataclass(frozen=True)
class Source:
    header: list[str]
    batches: Callable[[list[str]], Iterator[pa.Table]]
    """Starts from the top on every call, and adds to the given notes what it leaves out."""
    notes: list[str] = field(default_factory=list)
    is_typed: bool = False
    """Whether a program declared the types. Otherwise people may have laid the table out."""
    suggests_comma: bool = False
