"""A sweep file, and the cells that its design spells out."""

import json
from collections.abc import Mapping
from itertools import product
from math import prod
from numbers import Number
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from simulator.errors import InputError
from simulator.plugins import Supplied
from simulator.scenario.loading import anchored, find, load_scenario
from simulator.scenario.schema import Scenario
from simulator.sections import Section, checked, key
from simulator.yaml_text import read_mapping

MAX_CELLS, MAX_RUNS = 20_000, 1_000_000


class Sample(Section):
    method: Literal["lhs", "sobol"] = key("lhs", "A Latin hypercube of `count` cells, or Sobol's count x (keys + 2).")
    count: int = key(64, "The base number of samples; for sobol, a power of 2.", ge=8)
    seed: int = key(1, "The seed of the sample.", ge=0)
    ranges: dict[str, tuple[float, float]] = key({}, "Dotted key to [low, high].")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.ranges:
            raise ValueError("ranges is empty. Give dotted.key: [low, high].")
        for name, (low, high) in self.ranges.items():
            if low >= high:
                raise ValueError(f"ranges.{name}: low must be below high.")
        if self.method == "sobol" and self.count & (self.count - 1):
            raise ValueError("for sobol, count must be a power of 2.")
        return self

    @property
    def problem(self) -> dict[str, Any]:
        """The design as SALib describes one."""
        return {
            "num_vars": len(self.ranges),
            "names": list(self.ranges),
            "bounds": [list(pair) for pair in self.ranges.values()],
        }

    def points(self) -> Any:
        from SALib.sample import latin, sobol

        if self.method == "lhs":
            return latin.sample(self.problem, self.count, seed=self.seed + 1)
        return sobol.sample(self.problem, self.count, calc_second_order=False, seed=self.seed + 1)


class Sweep(Section):
    description: str = key("", "A line about the sweep.")
    scenario: str | dict[str, Any] = key({}, "A scenario file, a bundled name, or a scenario in place.")
    replicates: int | None = key(None, "Replicates of each cell; by default the scenario's.", ge=1)
    set: dict[str, Any] = key({}, "Overrides for every cell, by dotted key.")
    grid: dict[str, Any] | None = key(None, "Dotted key to list of values; every combination is a cell.")
    cases: list[dict[str, Any]] | None = key(None, "One cell each: overrides, and optionally a `name`.")
    sample: Sample | None = key(None, "Cells drawn from ranges, with sensitivity indices.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(design is not None for design in (self.grid, self.cases, self.sample)) != 1 or not (
            self.grid or self.cases or self.sample
        ):
            raise ValueError("give one design, not empty: grid, cases or sample.")
        for name, values in (self.grid or {}).items():
            if not isinstance(values, list) or not values:
                raise ValueError(f"grid.{name} needs a list of one value or more. A fixed value goes under set.")
            if len({json.dumps(value, default=id) for value in values}) < len(values):
                raise ValueError(f"grid.{name} lists a value twice.")
        if "replicates" in (self.grid or {}) or any("replicates" in case for case in self.cases or ()):
            raise ValueError("replicates cannot be swept. Give it at the top of the file.")
        sampled = (
            self.sample.count * (1 if self.sample.method == "lhs" else len(self.sample.ranges) + 2)
            if self.sample
            else 0
        )
        if (cells := max(prod(map(len, (self.grid or {}).values())), len(self.cases or ()), sampled)) > MAX_CELLS:
            raise ValueError(f"the design has {cells:,} cells; the limit is {MAX_CELLS:,}.")
        return self


class Design:
    """A checked sweep: `cells` are its scenarios, and `labels` their swept values."""

    def __init__(self, source: str | Path | Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> None:
        path = None if isinstance(source, Mapping) else find(source, folder="sweeps")
        self.name, self._folder = (path.stem, path.parent) if path else ("sweep", Path())
        content = read_mapping(path) if path else dict(source)  # type: ignore[arg-type]
        self.sweep = sweep = checked(Sweep, content, path or "sweep")
        self._base = (
            find(sweep.scenario, self._folder)
            if isinstance(sweep.scenario, str)
            else anchored(sweep.scenario, self._folder)
        )
        self._fixed = anchored(sweep.set, self._folder) | dict(overrides or {})

        changes = self._changes()
        if (both := self._fixed.keys() & {name for change in changes for name in change}) and not sweep.cases:
            raise InputError(f"{self.name}: {both.pop()} is both fixed and swept. Keep one.")
        self.cells = [self._cell(change) for change in changes]
        self.replicates = (overrides or {}).get("replicates") or sweep.replicates or self.cells[0].replicates
        if len(changes) * self.replicates > MAX_RUNS:
            raise InputError(f"{self.name}: {len(changes) * self.replicates:,} runs; the limit is {MAX_RUNS:,}.")
        self.keys = list(dict.fromkeys(name for change in changes for name in change))
        self.labels = [
            {"cell": number} | {name: _shown(change.get(name)) for name in self.keys}
            for number, change in enumerate(changes, 1)
        ]

    def _cell(self, change: dict[str, Any]) -> Scenario:
        overrides = {name: value for name, value in change.items() if name != "name"}
        try:
            return load_scenario(self._base, self._fixed | anchored(overrides, self._folder))
        except InputError as error:
            raise InputError(f"{self.name}, cell {_shown(change)}: {error}") from None

    def _takes_whole_numbers(self, name: str, low: float, high: float) -> bool:
        try:
            self._cell({name: low + (high - low) / 2.0001})
        except InputError:
            return True
        return False

    def _changes(self) -> list[dict[str, Any]]:
        if grid := self.sweep.grid:
            return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        if not (sample := self.sweep.sample):
            return self.sweep.cases or []
        whole = {name: self._takes_whole_numbers(name, *pair) for name, pair in sample.ranges.items()}
        return [
            {name: round(x) if whole[name] else x for name, x in zip(whole, point, strict=True)}
            for point in sample.points().tolist()
        ]


def _shown(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=_name)
    return value if isinstance(value, str | Number | None) else _name(value)


def _name(value: Any) -> str:
    return Supplied(value).name
