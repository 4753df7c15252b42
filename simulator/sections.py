"""What scenarios and settings share: strict keys, descriptions and readable errors."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError, model_validator

from simulator.errors import InputError, suggest
from simulator.plugins import Supplied, as_reference

# The name of a built-in or of `file.py:object`. In Python it may be the object itself.
if TYPE_CHECKING:
    Reference: TypeAlias = str | Supplied
else:
    Reference = Annotated[
        Any, PlainValidator(as_reference, json_schema_input_type=str), PlainSerializer(str, when_used="json")
    ]


def key(default: Any, description: str, **limits: Any) -> Any:
    return Field(default=default, description=description, **limits)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        for name, value in given.items() if isinstance(given, Mapping) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown key '{name}'. {suggest(name, cls.model_fields)}")
            if isinstance(value, bool) and cls.model_fields[name].annotation is not bool:
                raise ValueError(f"'{name}' cannot be {str(value).lower()}.")
        return given


Checked = TypeVar("Checked", bound=BaseModel)


def checked(schema: type[Checked], given: Any, origin: object) -> Checked:
    """Validate, and word the first error with its dotted key."""
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        # Unions put their tags in the path; those are written in angle brackets.
        where = ".".join(str(part) for part in first["loc"] if not str(part).startswith(("<", "[")))
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] != "value_error":
            message += f" (got {first['input']!r:.60})."
        raise InputError(f"{origin}: {where + ': ' if where else ''}{message}") from None
