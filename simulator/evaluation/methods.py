"""The methods to score: how a user names them, and what makes them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from pydantic import model_validator

from simulator._utils import plugins
from simulator._utils.errors import InputError, on_command_line
from simulator._utils.sections import Reference, Section, checked, key, parse_value
from simulator.aggregators.factory import factory
from simulator.aggregators.numeric import QuantileMean
from simulator.aggregators.registry import BUILT_IN

# MERGED How a user names an aggregator: in a text, in YAML, or by giving the object.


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


# MERGED From what the user asked for to aggregators that can be made, each under its own label.

AVERAGE = "average-individual"
BEST = "best-individual"
BEST_ON_TRAINING = "best-on-training"
# These rows of the scores are people, not aggregators.
INDIVIDUALS = (AVERAGE, BEST, BEST_ON_TRAINING)


@dataclass(frozen=True)
class Method:
    """An aggregator as it is scored. `create` makes a fresh one; `reads` names the table that it pools."""

    label: str
    name: str
    create: Callable[[], Any]
    reads: str
    # The columns that it says it needs, beside the probabilities.
    columns: tuple[str, ...] = ()
    # Whether it was asked for only as one of `all`, or of the defaults.
    implied: bool = False
    # The only arms that have those columns, where that is known.
    arms: tuple[str, ...] | None = None

    def runs_on(self, arm: str, reads: str) -> bool:
        return self.reads == reads and (self.arms is None or arm in self.arms)


class ImpliedSpec(MethodSpec):
    """One of those that `all`, or a default, stands for."""


# A platform's own aggregate is a crowd of one, which the mean leaves as it is.
PUBLISHED = Method("published", "published", QuantileMean, "aggregates")


def _spec(given: Any) -> MethodSpec:
    return given if isinstance(given, ImpliedSpec) else checked(MethodSpec, given, "aggregators")


def parse_methods(aggregators: Aggregators) -> list[MethodSpec]:
    """Expand `all`, and see that no two share a label."""
    given = list(map(_spec, listed(aggregators)))
    labels = [spec.label for spec in given]
    for label in labels:
        if labels.count(label) > 1 or label in INDIVIDUALS:
            example = f"other={label}(...)" if on_command_line() else "a dict from labels to aggregators"
            raise InputError(f"The aggregator label '{label}' is taken. Give another, with {example}.")
    everything = [ImpliedSpec(name=name) for name in BUILT_IN if name not in labels]
    specs: list[MethodSpec] = []
    for spec in given:
        specs += everything if spec.name == "all" else [spec]
    return specs


def _declared_columns(aggregator: Any) -> tuple[str, ...]:
    columns = getattr(aggregator, "columns", ())
    # A user's class may have an attribute of this name for some other purpose.
    return tuple(map(str, columns)) if isinstance(columns, tuple | list) else ()


def resolve_method(spec: MethodSpec) -> Method:
    create = factory(spec.name, spec.params)
    try:
        instance = create()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"The aggregator {spec.label} cannot be made: {type(error).__name__}: {error}") from error
    reads = getattr(instance, "reads", "forecasts")
    return Method(spec.label, str(spec.name), create, reads, _declared_columns(instance), isinstance(spec, ImpliedSpec))


def columns_needed(specs: Iterable[MethodSpec]) -> set[str]:
    """The columns that these cannot run without. `all` needs none: it stands for whatever can run."""
    needed: set[str] = set()
    for spec in specs:
        if plugins.is_users(spec.name):
            # A method that cannot be made is reported when it is scored.
            with suppress(InputError):
                needed.update(resolve_method(spec).columns)
        elif spec.name in BUILT_IN:
            needed.update(BUILT_IN[str(spec.name)].columns)
    return needed


def resolve_methods(aggregators: Aggregators) -> list[Method]:
    given = listed(aggregators)
    if all(isinstance(each, Method) for each in given):
        return given
    return [resolve_method(spec) for spec in parse_methods(given)]
