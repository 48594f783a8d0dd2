"""Any supported file as a typed table."""

import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.errors import InvalidInput
from app.tables.formats import open_source
from app.tables.names import distinct_names
from app.tables.options import NO_OPTIONS, ReadOptions
from app.tables.parquet import open_table
from app.tables.parsing import Trait, texts_of
from app.tables.rows import Rows
from app.tables.source import Source
from app.tables.tidy import data_batches
from app.tables.typed import Plan, Prepared, Typist

METADATA_KEY = "shelfwise"


def convert(source: Path, target: Path, options: ReadOptions = NO_OPTIONS) -> list[str]:
    """Stores any supported file as typed Parquet in flat memory, and returns the notes."""
    with (
        source.open("rb") as file,
        open_source(file, options, "max_unpacked_bytes", target.parent) as opened,
    ):
        return _store(opened, target, options)


def write_table(table: pa.Table, target: Path, options: ReadOptions) -> None:
    _store(open_table(table), target, options)


def read_bytes(body: bytes, options: ReadOptions = NO_OPTIONS) -> tuple[Rows, list[str]]:
    """A scoring body in any supported format, with the notes."""
    with open_source(io.BytesIO(body), options, "max_scoring_bytes") as source:
        reading = _Pass(source, options)
        pieces = list(chain.from_iterable(reading.batches()))
    typist = reading.typist
    plan = typist.plan()
    table = reading.convert(plan, pieces)
    # A few rows can make an id look like a number, a date or a flag. It is echoed as it came.
    sent = {}
    for position, verdict in plan.items():
        is_exact = (
            verdict.type == "integer" and Trait.DRESSED not in typist.surveys[position].traits
        )
        cells = [piece[position][0] for piece in pieces]
        if verdict.reading and not is_exact and cells[0].type == pa.string():
            name = typist.names[position]
            texts = texts_of(pa.concat_arrays(cells))
            sent[name] = pc.if_else(table[name].combine_chunks().is_valid(), texts, None)
    return Rows(table, options, problems=typist.problems(), sent=sent), reading.notes()


class _Pass:
    """One reading of a source from top to bottom."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        names, repeats = distinct_names(source.header)
        self._source = source
        self._notes = [*source.notes, *repeats]
        self.typist = Typist(
            names,
            options,
            unnamed={at for at, name in enumerate(source.header) if not name.strip()},
            keeps_text_ids=source.is_typed,
            suggests_comma=source.suggests_comma,
        )

    def batches(self) -> Iterator[list[Prepared]]:
        yield from data_batches(self._source, self.typist, self._notes)
        if not self.typist.rows or not self.typist.plan():
            raise InvalidInput(
                " ".join(
                    ["The table has no rows. Send a header and at least one row.", *self._notes]
                )
            )

    def convert(self, plan: Plan, pieces: Iterable[Prepared]) -> pa.Table:
        return pa.concat_tables(self.typist.convert(plan, piece) for piece in pieces)

    def notes(self) -> list[str]:
        return self._notes + self.typist.notes()


def _store(source: Source, target: Path, options: ReadOptions) -> list[str]:
    """Writes in the types that the first batch suggests, and once more if a later one disagrees."""
    try:
        reading = _Pass(source, options)
        if not _write(reading, target, options, None):
            plan, reading = reading.typist.plan(), _Pass(source, options)
            _write(reading, target, options, plan)
    except BaseException:
        target.unlink(missing_ok=True)
        raise
    return reading.notes()


def _readings(plan: Plan) -> list[object]:
    return [(position, verdict.type, verdict.reading) for position, verdict in plan.items()]


def _write(reading: _Pass, target: Path, options: ReadOptions, final: Plan | None) -> bool:
    """Whether the plan held to the end. If not, the rest is only surveyed."""
    batches = reading.batches()
    first = next(batches)
    plan = final or reading.typist.plan()
    table = reading.convert(plan, first)
    missing: Counter[str] = Counter()
    with _writer(target, table) as writer, ThreadPoolExecutor(1) as encoder:
        while True:
            missing.update({name: table[name].null_count for name in table.column_names})
            # Arrow encodes one batch while the next is read.
            written: Future[None] = encoder.submit(writer.write_table, table)
            pieces = next(batches, None)
            written.result()
            if pieces is None:
                break
            if not final and _readings(reading.typist.plan()) != _readings(plan):
                for _ in batches:
                    pass
                return False
            table = reading.convert(plan, pieces)
        verdicts = reading.typist.plan().items()
        found = {
            "options": options.model_dump(include={"decimal", "date_order"}),
            "missing": missing,
            "problems": reading.typist.problems(),
            "mostly_numeric": [reading.typist.names[at] for at, v in verdicts if v.mostly_numeric],
        }
        writer.add_key_value_metadata({METADATA_KEY: json.dumps(found)})
    return True


def _writer(target: Path, first: pa.Table) -> pq.ParquetWriter:
    """A dictionary pays only for a column whose values repeat."""
    sample = first.slice(0, 8192)
    repeating = [
        name for name in first.column_names if len(sample[name].unique()) * 2 <= len(sample)
    ]
    return pq.ParquetWriter(target, first.schema, use_dictionary=repeating, store_schema=True)
