"""What the other methods are compared with."""

from collections.abc import Sequence
from typing import NamedTuple

from simulator._utils.errors import InputError, on_command_line, suggest
from simulator.aggregators.registry import BUILT_IN
from simulator.evaluation.methods import INDIVIDUALS, PUBLISHED, Method, resolve_methods


class Key(NamedTuple):
    """One row of the scores."""

    arm: str
    aggregator: str

    def __str__(self) -> str:
        return f"{self.arm}/{self.aggregator}"


def _reads(label: str, methods: Sequence[Method]) -> str:
    given = {method.label: method for method in methods}
    if label in given:
        return given[label].reads
    if label in BUILT_IN:
        return resolve_methods(label)[0].reads
    if label in INDIVIDUALS:
        return "forecasts"
    raise InputError(f"'{label}' names no aggregator. {suggest(label, [*given, *BUILT_IN, *INDIVIDUALS])}")


def check_judge(label: str, methods: Sequence[Method]) -> None:
    if label in INDIVIDUALS or _reads(label, methods) != "forecasts":
        raise InputError(f"The judge stands for each poll, and '{label}' pools no forecasts. Choose one such as gjp.")


def check_standard_labels(methods: Sequence[Method]) -> None:
    """Arms are compared by these labels, so no other method may pass for one of them."""
    for method in methods:
        if method.label in ("mean", "last-price") and method.name != method.label:
            example = f"mine={method.name}" if on_command_line() else "a dict from labels to aggregators"
            raise InputError(f"The label '{method.label}' stands for an arm. Give yours another, with {example}.")


def choose_key(
    wanted: str | None, polls: list[str], markets: list[str], methods: Sequence[Method], published: Sequence[str] = ()
) -> Key:
    """Read ARM/AGGREGATOR, where either part may be left out. With neither, it is the default baseline."""
    arms = [*polls, *markets, *published]
    if not arms:
        raise InputError("There are no forecasts and no prices to score.")
    if wanted is None:
        wanted = (markets or arms)[0]
    if wanted in arms:
        wanted += "/"
    arm, _, label = wanted.rpartition("/")
    if arm and arm not in arms:
        raise InputError(f"'{wanted}' names no arm. {suggest(arm, arms)}")
    if arm in published:
        return Key(arm, label or PUBLISHED.label)
    label = label or ("last-price" if arm in markets else "mean")
    suited = markets if _reads(label, methods) == "prices" else polls
    return Key(arm or (suited or arms)[0], label)
