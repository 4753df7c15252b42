"""Settings as users write them: strict keys with descriptions, readable errors, and YAML.

The YAML is read as people mean it: `no` is a word, `1e-3` a number, and a key given twice a mistake.
"""

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    create_model,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from simulator._utils.errors import InputError, command, suggest
from simulator._utils.plugins import Supplied, as_reference

# Limits on a YAML file.
MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_NODES = 50_000
# The patterns of YAML values that are not text.
_PLAIN_VALUES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?\d[\d_]*",
    "float": r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
    "merge": r"<<",
}
# What a value should have been, by the type of pydantic's error.
_EXPECTED = {
    **dict.fromkeys(("dict_type", "model_type"), "keys with values, as in {key: value}"),
    **dict.fromkeys(("list_type", "tuple_type"), "a list, as in [first, second]"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "an integer"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    "string_type": "text",
}

Checked = TypeVar("Checked", bound=BaseModel)

# The name of a built-in or of `file.py:object`. In Python it may be the object itself.
if TYPE_CHECKING:
    Reference: TypeAlias = str | Supplied
else:
    Reference = Annotated[
        Any, PlainValidator(as_reference, json_schema_input_type=str), PlainSerializer(str, when_used="json")
    ]


def key(
    default: Any,
    description: str,
    *,
    ge: float | None = None,
    gt: float | None = None,
    le: float | None = None,
    lt: float | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
) -> Any:
    """Declare one key in the `Settings` of an agent, an institution or a venue.

    Parameters
    ----------
    default
        Its value where a scenario gives none; ``...`` if a scenario must give one.
    description : str
        What it means.
    ge, gt, le, lt : float, optional
        A number must be at least, more than, at most or less than this.
    min_length, max_length : int, optional
        Limits on the length of a list or a text.

    Returns
    -------
    pydantic.fields.FieldInfo

    Examples
    --------
    >>> from simulator import Forecaster, key, load_scenario
    >>> class Stubborn(Forecaster):
    ...     class Settings:
    ...         patience: int = key(3, "Visits before a change of mind.", ge=1)
    >>> load_scenario({"population": {"agent": Stubborn, "settings": {"patience": 0}}})
    Traceback (most recent call last):
    simulator._utils.errors.InputError: scenario: population.settings.patience: it must be greater than or equal to 1 (got 0).
    """  # noqa: E501
    return Field(
        default, description=description, ge=ge, gt=gt, le=le, lt=lt, min_length=min_length, max_length=max_length
    )


def _may_be_boolean(annotation: Any) -> bool:
    return annotation is Any or bool in (annotation, *get_args(annotation))


def _as_listed(value: Any, annotation: Any) -> Any:
    """A choice among listed words may be typed in any letter case."""
    literals = [part for part in (annotation, *get_args(annotation)) if get_origin(part) is Literal]
    words = [word for part in literals for word in get_args(part)]
    is_other_case = isinstance(value, str) and value not in words and value.lower() in words
    return value.lower() if is_other_case else value


class Section(BaseModel):
    """A group of keys that refuses unknown ones and cannot be changed.

    Subclass it for keys nested within `Settings`, or for `Settings` that have pydantic validators.

    Examples
    --------
    >>> from simulator import Section, key
    >>> class Fees(Section):
    ...     entry: float = key(0.0, "Dollars to join.", ge=0)
    >>> Fees(entry=2)
    Fees(entry=2.0)
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            return given
        for name, value in given.items():
            if name not in cls.model_fields:
                raise ValueError(f"unknown key '{name}'. {suggest(name, cls.model_fields)}")
            declared = cls.model_fields[name]
            if isinstance(value, bool) and not _may_be_boolean(declared.annotation):
                raise ValueError(f"'{name}' cannot be {str(value).lower()}. {declared.description or ''}".strip())
        return {name: _as_listed(value, cls.model_fields[name].annotation) for name, value in given.items()}


def _check_declarations(settings: type) -> None:
    annotated = get_type_hints(settings)
    for name, value in vars(settings).items():
        # Without a type, a default would pass for a key that no scenario can set.
        is_default = isinstance(value, FieldInfo | int | float | str | list | tuple)
        if is_default and not name.startswith("_") and name not in annotated:
            raise ValueError(f"give '{name}' a type, as in `{name}: float = ...`")
        # Pydantic unwraps its decorators only within a model, and workers cannot be sent one that is still wrapped.
        if hasattr(value, "decorator_info"):
            raise ValueError(f"to have the validator '{name}', write `class Settings(simulator.Section)`")


@lru_cache(maxsize=256)
def settings_of(*owners: type, base: type[Section] = Section) -> type[Section]:
    """Make one section with the keys of `base`, and of the `Settings` of these classes and their ancestors."""
    ancestors = [ancestor for owner in owners for ancestor in owner.__mro__]
    declared = [vars(ancestor)["Settings"] for ancestor in ancestors if "Settings" in vars(ancestor)]
    parts = list(dict.fromkeys([*declared, base]))
    name = owners[0].__name__
    try:
        for part in parts:
            _check_declarations(part)
        # An ancestor of another part comes with it, and listing it too could leave no consistent order.
        leaves = [part for part in parts if not any(part in other.__mro__[1:] for other in parts)]
        return create_model(f"{name}Settings", __base__=tuple(leaves))
    except Exception as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{name}.Settings cannot be used: {reason}.") from error


def first_problem(error: ValidationError) -> tuple[list[str], str]:
    """Return the path to the first wrong key, and what is wrong with it in a user's words."""
    first = error.errors()[0]
    # Unions put their tags in the path; those are written in angle brackets.
    path = [str(part) for part in first["loc"] if not str(part).startswith(("<", "["))]
    kind, given = first["type"], first["input"]
    if kind == "value_error":
        return path, first["msg"].removeprefix("Value error, ")
    if kind == "missing":
        return path, "it has no default, so give it a value."
    if kind == "literal_error":
        choices = [choice.strip("'") for choice in re.split(", | or ", first["ctx"]["expected"])]
        return path, f"it cannot be {given!r:.60}. {suggest(given, choices)}"
    if kind in _EXPECTED:
        return path, f"it must be {_EXPECTED[kind]} (got {given!r:.60})."
    return path, f"{first['msg'].replace('Input should', 'it must')} (got {given!r:.60})."


def problem_at(path: list[str], message: str) -> ValidationError:
    """Make the error that a validator raises about a key below its own."""
    details: Any = {"type": "value_error", "loc": tuple(path), "input": None, "ctx": {"error": ValueError(message)}}
    return ValidationError.from_exception_data("section", [details])


def checked(schema: type[Checked], given: Any, origin: object) -> Checked:
    """Validate against a schema. The first error is raised as an `InputError` with its dotted key."""
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        path, message = first_problem(error)
        where = f"{origin}: {'.'.join(path)}" if path else origin
        raise InputError(f"{where}: {message}") from None


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 (PyYAML's own class attribute)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for name, _ in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=name.start_mark)
            if name.value in seen:
                problem = f"the key '{name.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=name.start_mark)
            seen.add(name.value)
            if name.value != "<<":
                name.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


for _tag, _pattern in _PLAIN_VALUES.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value.replace("_", "")))


def _check_size(text: str | bytes) -> None:
    """Count depth and nodes from the event stream, with each alias as large as its anchor."""
    sizes: dict[str | None, int] = {}
    unfinished: list[tuple[str | None, int]] = []
    nodes = 0
    for event in yaml.parse(text, _Loader):
        nodes += sizes.get(event.anchor, MAX_NODES) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unfinished.pop()
            sizes[anchor] = nodes - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1
        if len(unfinished) > MAX_DEPTH:
            raise ValueError(f"it nests more than {MAX_DEPTH} levels deep")
        if nodes > MAX_NODES:
            raise ValueError(f"it holds more than {MAX_NODES:,} values with aliases expanded, or an unknown alias")


def parse_value(text: str | bytes, origin: object = None) -> Any:
    """Read YAML. Errors name the `origin`, or else quote the text."""
    where = origin or str(text)
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: {error.problem}.") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{where}: this is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None


def read_mapping(path: Path) -> dict[str, Any]:
    """Read a YAML file of keys and values."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit for YAML files, {MAX_BYTES:,} bytes.")
    content = parse_value(path.read_bytes(), path)
    if content in (None, {}):
        raise InputError(f"{path} is empty. Give it lines of `key: value`, or start from {command('init')}.")
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `key: value`.")
    return content


def dump(content: Any) -> str:
    """Write YAML that `parse_value` reads back. A user's object is written as its name."""

    class Dumper(yaml.SafeDumper):
        yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers

    plain = to_jsonable_python(content, fallback=lambda value: str(as_reference(value)))
    return yaml.dump(plain, Dumper=Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
