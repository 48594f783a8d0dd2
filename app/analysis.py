"""The interface between the spine and an analysis.

Everything here is plain data and functions, so an analysis also runs from a notebook: build a
`Run`, pass it to a task, and `write` what comes back.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from app.errors import Conflict
from app.parallel import Progress, Spread, in_process, unwatched
from app.schemas import as_json
from app.tables import Rows, TableFile
from app.wording import count_notes

FORMAT_VERSION = 1

Request = TypeVar("Request", bound=BaseModel)

# Results by column. Each is a list, a NumPy array or an Arrow array; NaN and None mean missing.
Columns = Mapping[str, Any]


@dataclass(frozen=True)
class StoredModel:
    """A model's folder. It needs no dataset: those can be deleted."""

    folder: Path
    name: str
    version: int
    params: dict[str, Any]
    result: dict[str, Any]
    notes: list[str]
    tables: list[str]

    @classmethod
    def open(cls, folder: Path, name: str = "model", version: int = 1) -> "StoredModel":
        manifest = json.loads((folder / "manifest.json").read_bytes())
        if manifest.pop("format_version") > FORMAT_VERSION:
            raise Conflict(f"A newer Shelfwise wrote the model '{name}'. Upgrade to open it.")
        return cls(folder, name, version, **manifest)

    def table(self, name: str) -> pa.Table:
        return pq.read_table(self.folder / table_file(name))


def table_file(name: str) -> str:
    return f"tables/{name}.parquet"


@dataclass(frozen=True)
class Fitted:
    """A new version of a model. Its own files are already in the run's folder."""

    params: BaseModel
    """The training request, with any later revision applied."""
    result: BaseModel
    notes: Sequence[str] = ()
    tables: Mapping[str, pa.Table] = field(default_factory=dict)

    def write(self, folder: Path) -> StoredModel:
        (folder / "tables").mkdir(exist_ok=True)
        for name, table in self.tables.items():
            pq.write_table(table, folder / table_file(name), row_group_size=128 * 1024)
        manifest = {
            "format_version": FORMAT_VERSION,
            "params": as_json(self.params),
            "result": as_json(self.result),
            "notes": list(self.notes),
            "tables": list(self.tables),
        }
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return StoredModel.open(folder)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    datasets: Mapping[str, TableFile]
    """By the value of every `dataset_id` field in the request, however deeply nested."""
    previous: StoredModel | None = None
    """The model that the route names; in training, the live version of the name, if it has one."""

    @property
    def model(self) -> StoredModel:
        """The model that a task on a stored model works from."""
        if self.previous is None:
            raise ValueError("This task needs a stored model.")
        return self.previous


@dataclass(frozen=True, kw_only=True)
class Run(Inputs):
    folder: Path
    """Empty at the start. Whatever the task leaves here is stored with the model."""
    progress: Progress = unwatched
    spread: Spread = in_process


@dataclass(frozen=True)
class Task(Generic[Request]):
    """One kind of job."""

    request: type[Request]
    check: Callable[[Request, Inputs], None]
    """Runs while the client waits, and raises `InvalidInput` for all that is quick to see."""
    run: Callable[[Request, Run], Fitted | BaseModel]
    """Returns a new version, or findings that become the job's `result`."""


@dataclass(frozen=True)
class Scored:
    columns: Columns
    notes: Sequence[str] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    """How often each thing happened. They become notes once a dataset's batches are added up."""

    @property
    def all_notes(self) -> list[str]:
        return [*self.notes, *count_notes(self.counts)] if self.counts else list(self.notes)


class Scorer(Protocol):
    """A loaded model. It is shared between threads."""

    def score(self, rows: Rows, options: Any, /) -> Scored:
        """`options` is an instance of the analysis's `scoring_options`."""


@runtime_checkable
class FileScorer(Protocol):
    """A scorer whose results depend on many rows. Others get a dataset batch by batch."""

    def check_file(self, file: TableFile, options: Any, /) -> None:
        """Runs while the client waits, and raises the `InvalidInput` that `score_file` would."""

    def score_file(self, file: TableFile, options: Any, /) -> Scored: ...


def lazily(name: str) -> Callable[..., Any]:
    """The function `module:name`, imported on its first call, to spare processes that never do."""
    return lambda *arguments: resolve_name(name)(*arguments)


@dataclass(frozen=True, kw_only=True)
class Analysis:
    tasks: Mapping[str, Task[Any]]
    """`train`, and the tasks on a stored model, by the last word of their routes."""
    load: Callable[[StoredModel], Scorer]
    scoring_options: type[BaseModel]
    report: Callable[[StoredModel], str]
    warm_up: Callable[[], None] = lambda: None
    """Runs in an idle job process: the place to load compiled code."""


@dataclass(frozen=True)
class Demo:
    """Generated tables by dataset name, and the training request that uses those names."""

    datasets: Mapping[str, pa.Table]
    request: Mapping[str, Any]
