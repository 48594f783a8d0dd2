"""Any supported file as a typed table."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as pacsv
import pyarrow.parquet as pq

from app.tables.names import distinct_names
from app.tables.native import whole
from app.tables.options import NO_OPTIONS, ReadOptions
from app.tables.rows import Rows
from app.tables.source import BATCH_ROWS
from app.tables.typed import Typist

METADATA_KEY = "shelfwise"


def _load(body: bytes) -> pa.Table:
    if body.startswith(b"PAR1"):
        return pq.ParquetFile(pa.BufferReader(body)).read()
    if body.startswith(b"\x1f\x8b"):
        body = pa.input_stream(pa.py_buffer(body), "gzip").read()
    skip = pacsv.ParseOptions(invalid_row_handler=lambda row: "skip")
    names = pacsv.read_csv(pa.BufferReader(body), parse_options=skip).column_names
    text = pacsv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    return pacsv.read_csv(pa.BufferReader(body), parse_options=skip, convert_options=text)


def _type(table: pa.Table, options: ReadOptions) -> tuple[pa.Table, Typist]:
    typist = Typist(distinct_names(table.column_names)[0], options, keeps_text_ids=True)
    return typist.type_whole([whole(column) for column in table.columns]), typist


def write_table(table: pa.Table, target: Path, options: ReadOptions) -> list[str]:
    typed, typist = _type(table, options)
    numeric = [typist.names[at] for at, verdict in typist.plan().items() if verdict.mostly_numeric]
    found = json.dumps({"problems": typist.problems(), "mostly_numeric": numeric})
    pq.write_table(typed.replace_schema_metadata({METADATA_KEY: found}), target, BATCH_ROWS)
    return typist.notes()


def convert(source: Path, target: Path, options: ReadOptions = NO_OPTIONS) -> list[str]:
    return write_table(_load(source.read_bytes()), target, options)


def read_bytes(body: bytes, options: ReadOptions = NO_OPTIONS) -> tuple[Rows, list[str]]:
    typed, typist = _type(_load(body), options)
    return Rows(typed, options, problems=typist.problems()), typist.notes()
