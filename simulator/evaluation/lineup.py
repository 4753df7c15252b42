"""From what the user asked for to aggregators that can be made, each under its own label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from simulator.aggregators.registry import BUILT_IN, factory
from simulator.aggregators.saved import Saved
from simulator.errors import InputError
from simulator.scenario.base import checked
from simulator.scenario.methods import Method, listed

MethodsLike = str | Sequence[Any]
YARDSTICKS = AVERAGE, BEST, BEST_ON_TRAINING = "average-individual", "best-individual", "best-on-training"


@dataclass(frozen=True)
class Contender:
    label: str
    name: str
    make: Callable[[], Any]
    reads: str


def parse_methods(methods: MethodsLike) -> list[Method]:
    """Expand `all`, and see that no two share a label."""
    given = [each if isinstance(each, Method) else checked(Method, each, "aggregators") for each in listed(methods)]
    labels = [method.label for method in given]
    for label in labels:
        if labels.count(label) > 1 or label in YARDSTICKS:
            raise InputError(f"The aggregator label '{label}' is taken. Give another: other={label}(...).")
    everything = [Method(name=name) for name in BUILT_IN if name not in labels]
    return [each for method in given for each in (everything if method.name == "all" else [method])]


def contender(method: Method) -> Contender:
    saved = method.name.endswith(".npz")
    make = partial(Saved, method.name, method.params.get("plugin")) if saved else factory(method.name, method.params)
    try:
        instance = make()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"The aggregator {method.name} cannot be made: {type(error).__name__}: {error}") from error
    return Contender(
        method.label, method.name, make, getattr(getattr(instance, "inner", instance), "reads", "forecasts")
    )


def line_up(methods: MethodsLike) -> list[Contender]:
    if all(isinstance(method, Contender) for method in methods):
        return list(methods)  # type: ignore[arg-type]
    return [contender(method) for method in parse_methods(methods)]
