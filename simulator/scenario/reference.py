"""The schema as a table of dotted keys."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, get_args

import pandas as pd
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from simulator.evaluation.method_spec import MethodSpec
from simulator.scenario.arms import Arm
from simulator.scenario.population import RANGES, Type
from simulator.scenario.schema import Scenario

Row = tuple[str, str, str]
_ARMS = [get_args(tagged)[0] for tagged in get_args(get_args(Arm)[0])]


def _arm_keys() -> Iterator[Row]:
    kinds: dict[Row, list[str]] = defaultdict(list)
    for arm in _ARMS:
        for row in _keys(arm, "arms.NAME."):
            kinds[row].append(arm().kind)
    for (name, default, description), having in sorted(kinds.items(), key=lambda pair: -len(pair[1])):
        everywhere = len(having) == len(_ARMS) or name.endswith(".kind")
        yield name, default, description + f" For {', '.join(having)}." * (not everywhere)


def _keys(section: type[BaseModel], prefix: str = "") -> Iterator[Row]:
    for name, field in section.model_fields.items():
        kinds: Any = (field.annotation, *get_args(field.annotation))
        inner = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)
        if inner and inner not in (Type, MethodSpec) and not (name in RANGES and prefix == "population."):
            yield from _keys(inner, f"{prefix}{name}.")
            continue
        short = {"arms": "independent (poll), team (team), market (cda)", "aggregators": "[mean, gjp]"}
        default = json.dumps(to_jsonable_python(field.default)).replace('"', "") or '""'
        yield prefix + name, short.get(prefix + name, default), field.description or ""
        if inner in (Type, MethodSpec):
            yield from _keys(inner, f"{prefix}{name}.{'NAME' if inner is Type else 'LABEL'}.")
        if prefix + name == "arms":
            yield from _arm_keys()


def schema(section: type[BaseModel] = Scenario) -> pd.DataFrame:
    """key, default and description of everything that a scenario can set."""
    return pd.DataFrame(_keys(section), columns=["key", "default", "description"])
