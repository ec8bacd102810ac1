"""The base class of the JSON documents in a run directory."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A JSON object whose keys are declared as fields.

    A field's alias is its key on disk, so an attribute can be renamed without changing the run-folder format.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True, defer_build=True)


class SparseRecord(Record):
    """A record in which a field that was never set is absent from the JSON, and a field set to None is null.

    Undeclared keys, which a later release may add within the same format, are preserved.
    """

    model_config = ConfigDict(extra="allow")

    def to_json(self) -> dict[str, Any]:
        """Return the record as plain dicts, lists and scalars."""
        return self.model_dump(exclude_unset=True)
