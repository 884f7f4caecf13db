"""The base of every record that a user writes in a spec."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Frozen and closed to unknown keys. A field's docstring is its entry in the schema."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )
