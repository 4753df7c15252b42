"""Which aggregators to run, and how to evaluate them. Scenarios and real data share these."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from simulator.scenario.base import Section, key
from simulator.scenario.yaml_text import parse_value

_SPELLING = re.compile(r"(?:(?P<label>[^=()]+)=)?(?P<name>[^=]+?)(?:\((?P<params>[^()]*=[^()]*|)\))?")


def split_commas(text: str) -> list[str]:
    """Split on the commas that are outside brackets."""
    return [part.strip() for part in re.split(r",(?![^(\[]*[)\]])", text) if part.strip()]


def _spelled(text: str) -> dict[str, Any]:
    match = _SPELLING.fullmatch(text.strip())
    pairs = [pair.partition("=") for pair in split_commas(match["params"] or "")] if match else []
    if not match or not all(equals for _, equals, _ in pairs):
        raise ValueError(f"cannot read '{text}'. Write name, or label=name(parameter=value, ...).")
    params = {name.strip(): parse_value(value) for name, _, value in pairs}
    label = match["label"] or (text if params else "")
    return {"name": match["name"].strip(), "label": label.strip(), "params": params}


class Method(Section):
    """An aggregator with its settings: `gjp`, `strong=gjp(a=2)` or `{name: gjp, label: strong, a: 2}`."""

    name: str = key("mean", "A built-in aggregator, all, file.py:object or a saved file.npz.")
    label: str = key("", "Its name in tables and in dotted keys.")
    params: dict[str, Any] = key({}, "Its parameters; they may also stand beside `name`.")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given = _spelled(given) if isinstance(given, str) else given
        if not isinstance(given, dict) or not isinstance(given.get("params", {}), dict):
            return given
        if "name" not in given:
            raise ValueError("an aggregator needs a name, as in {name: gjp, a: 2}.")
        name = str(given["name"])
        name = name if "." in name else name.lower()
        loose = {param: value for param, value in given.items() if param not in cls.model_fields}
        label = given.get("label") or (Path(name).stem if name.endswith(".npz") else name.rpartition(":")[2])
        return {"name": name, "label": label, "params": given.get("params", {}) | loose}


def listed(methods: str | Sequence[Any]) -> list[Any]:
    return split_commas(methods) if isinstance(methods, str) else list(methods)


class Settings(Section):
    protocol: Literal["walk-forward", "prior-season", "holdout", "kfold"] | None = key(
        None, "What fits may learn from. By default walk-forward for timed data, else kfold."
    )
    folds: int = key(5, "The folds of kfold.", ge=2)
    test_share: float = key(0.2, "The share of questions that holdout scores.", gt=0, lt=1)
    first_fit: int = key(10, "Walk-forward first fits once this many questions have resolved.", ge=2)
    refit_growth: float = key(2.0, "It refits when their number has grown by this factor.", ge=1)
    snapshots: int = key(5, "Fits see each timed question on this many days.", ge=1, le=100)
    as_of: str | None = key(None, "Score one day a question: a date, days before the close (7d), or final.")
    baseline: str | None = key(None, "ARM/AGGREGATOR. By default the market, else the first arm's mean.")
    silence: Literal["skip", "even-odds"] = key(
        "skip", "A day on which some arm has no forecast: skip it for all, or score that arm at even odds."
    )
    end: Literal["close", "data"] = key(
        "close",
        "Forecasts stand until each question's close or, for an extract that was cut short, until the data ends.",
    )
    weighting: Literal["scheduled", "equal", "days"] = key(
        "scheduled",
        "A question weighs the share of its scheduled life that was scored, the same as any other, or its days.",
    )
    log_floor: float = key(0.001, "The log score counts lower probabilities as this.", gt=0, lt=1)
    min_coverage: float = key(0.5, "The share of the tournament that a best individual must cover.", gt=0, le=1)
    bootstrap: int = key(0, "Resamples of the forecasters, without refitting.", ge=0, le=100_000)
    initialisations: int = key(0, "Trainings of each neural net from other starting weights.", ge=0, le=1000)
