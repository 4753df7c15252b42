"""The schema as a table of dotted keys."""

import json
from collections import defaultdict
from collections.abc import Iterator
from types import UnionType
from typing import Any, get_args, get_origin

import pandas as pd
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from simulator.evaluation.methods import MethodSpec
from simulator.model.scenario.population import RANGES, Population, Type
from simulator.model.scenario.schema import BUILT_IN, BaseArm, Figure, Plausible, Scenario

# A key, its default and its description.
Row = tuple[str, str, str]

_LONG_DEFAULTS = {"arms": "independent (poll), team (team), market (cda)", "aggregators": "[mean, gjp]"}
# What stands in a dotted key for one of several sections.
_PLACEHOLDERS: dict[type, str] = {Type: "NAME", MethodSpec: "LABEL", Figure: "SOURCE[]", Plausible: "KEY"}


def _arm_keys() -> Iterator[Row]:
    for kind, arm in BUILT_IN.items():
        yield "arms.NAME.kind", kind, arm.model_fields["kind"].description or ""
    yield "arms.NAME.kind", "file.py:Class", BaseArm.model_fields["kind"].description or ""

    kinds_with: dict[Row, list[str]] = defaultdict(list)
    for kind, arm in BUILT_IN.items():
        for row in _keys(arm, "arms.NAME."):
            if row[0] != "arms.NAME.kind":
                kinds_with[row].append(kind)
    commonest_first = sorted(kinds_with, key=lambda row: -len(kinds_with[row]))
    for row in commonest_first:
        name, default, description = row
        if len(kinds_with[row]) < len(BUILT_IN):
            description += f" For {', '.join(kinds_with[row])}."
        yield name, default, description


def _section_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    is_container = get_origin(annotation) in (dict, list, UnionType)
    return next(filter(None, map(_section_within, get_args(annotation))), None) if is_container else None


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    text = json.dumps(to_jsonable_python(field.get_default(call_default_factory=True)))
    return text.replace('"', "") or '""'


def _keys(section: type[BaseModel], prefix: str = "") -> Iterator[Row]:
    for name, field in section.model_fields.items():
        dotted = prefix + name
        is_trait = section is Population and name in RANGES
        inner = None if is_trait else _section_within(field.annotation)
        if inner and inner not in _PLACEHOLDERS:
            yield from _keys(inner, f"{dotted}.")
            continue
        yield dotted, _LONG_DEFAULTS.get(dotted) or _default(field), field.description or ""
        if inner:
            yield from _keys(inner, f"{dotted}.{_PLACEHOLDERS[inner]}.")
        if dotted == "arms":
            yield from _arm_keys()


def schema(section: type[BaseModel] = Scenario) -> pd.DataFrame:
    """List everything that a scenario can set.

    Parameters
    ----------
    section : type, optional
        Another group of keys to list instead, such as ``type(scenario.arms["delphi"])``.

    Returns
    -------
    DataFrame
        `key` (dotted), `default` and `description`.

    Examples
    --------
    >>> import simulator
    >>> simulator.schema().set_index("key").loc["questions.count", "default"]
    '114'
    """
    return pd.DataFrame(_keys(section), columns=["key", "default", "description"])
