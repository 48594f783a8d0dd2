"""The request shapes that every analysis builds on."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

# A name is part of URLs, where `@` and `/` have a meaning of their own.
ModelName = Annotated[str, StringConstraints(pattern=r"^\w[\w .-]*$", max_length=100)]


class Strict(BaseModel):
    """Refuses unknown fields, so that a misspelt option is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Answer(BaseModel):
    """Part of a response. The docstring under a field is its description in the API docs."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class VersionRequest(Strict):
    """Starts a job that makes a new version of a model."""

    promote: bool = False
    """Make the new version the live one. A name's first version always goes live."""


class TrainingRequest(VersionRequest):
    """Starts a job that fits a model to a dataset."""

    dataset_id: str
    """A dataset's id, or its name for the newest upload of that name."""
    name: ModelName | None = None
    """Training again under one name makes its next version. By default a new name is made up."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The same data, options and seed give the same model."""
