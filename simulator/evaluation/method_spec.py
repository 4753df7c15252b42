"""How a user names an aggregator: in a text, in YAML, or by giving the object."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from pydantic import model_validator

from simulator import plugins
from simulator.sections import Reference, Section, key
from simulator.yaml_text import parse_value


class Predicts(Protocol):
    def predict(self, snapshot: Any, /) -> Any: ...


# Names with commas, one object, a sequence of names and objects, or a mapping from labels to either.
Aggregators: TypeAlias = str | Path | Callable[..., Any] | Predicts | Sequence[Any] | Mapping[str, Any] | None

_SPELLING = re.compile(r"(?:(?P<label>[^=()]+)=)?(?P<name>[^=]+?)(?:\((?P<params>[^()]*=[^()]*|)\))?")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[]*[)\]])")


def _split_commas(text: str) -> list[str]:
    parts = [part.strip() for part in _COMMA_OUTSIDE_BRACKETS.split(text)]
    return [part for part in parts if part]


def _from_text(text: str) -> dict[str, Any]:
    problem = f"cannot read '{text}'. Write name, or label=name(parameter=value, ...)."
    match = _SPELLING.fullmatch(text.strip())
    if not match:
        raise ValueError(problem)
    params = {}
    for pair in _split_commas(match["params"] or ""):
        name, equals, value = pair.partition("=")
        if not equals:
            raise ValueError(problem)
        params[name.strip()] = parse_value(value)
    default_label = text if params else ""
    return {"name": match["name"].strip(), "label": (match["label"] or default_label).strip(), "params": params}


def _as_mapping(given: Any) -> Mapping[str, Any]:
    if isinstance(given, MethodSpec):
        return dict(given)
    if isinstance(given, Mapping):
        return given
    if isinstance(given, str):
        return _from_text(given)
    return {"name": str(given) if isinstance(given, Path) else given}


def _default_label(name: Reference) -> str:
    if isinstance(name, plugins.Supplied):
        return name.name
    return Path(name).stem if name.endswith(".npz") else name.rpartition(":")[2]


class MethodSpec(Section):
    """An aggregator with its settings: `gjp`, `strong=gjp(a=2)` or `{name: gjp, label: strong, a: 2}`."""

    name: Reference = key("mean", "A built-in aggregator, all, file.py:object or a saved file.npz.")
    label: str = key("", "Its name in tables and in dotted keys.")
    params: dict[str, Any] = key({}, "Its parameters; they may also stand beside `name`.")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given = _as_mapping(given)
        if not isinstance(given.get("params", {}), dict):
            return given
        if "name" not in given:
            raise ValueError("an aggregator needs a name, as in {name: gjp, a: 2}.")
        name = plugins.as_reference(given["name"])
        if isinstance(name, str) and "." not in name and ":" not in name:
            name = name.lower()
        beside_the_name = {param: value for param, value in given.items() if param not in cls.model_fields}
        params = given.get("params", {}) | beside_the_name
        return {"name": name, "label": given.get("label") or _default_label(name), "params": params}


def listed(aggregators: Aggregators) -> list[Any]:
    """One item an aggregator, each of which `MethodSpec` can read."""
    if isinstance(aggregators, str):
        return _split_commas(aggregators)
    if isinstance(aggregators, Mapping):
        return [{**_as_mapping(given), "label": label} for label, given in aggregators.items()]
    if isinstance(aggregators, list | tuple):
        return list(aggregators)
    return [aggregators]


def file_references(specs: Iterable[MethodSpec]) -> list[str]:
    """The plug-ins and saved fits among these, and the classes named for the fits."""
    references = [reference for spec in specs for reference in (spec.name, spec.params.get("plugin"))]
    return list(filter(plugins.is_file, references))
