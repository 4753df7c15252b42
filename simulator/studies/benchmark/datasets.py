"""Reading and checking each source of a benchmark, and settling how it is scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from simulator.data.columns import META
from simulator.data.tournament import Tournament
from simulator.errors import InputError, listing
from simulator.evaluation.caveats import SIMULATED
from simulator.evaluation.plan import Plan
from simulator.evaluation.result import Replicate
from simulator.evaluation.settings import Settings
from simulator.io.folder import is_result
from simulator.io.named import NAMED
from simulator.io.options import ReadOptions
from simulator.io.reading.sheet import Hints
from simulator.io.sources import is_named, open_source
from simulator.model.checks import check_scenario
from simulator.scenario.loading import build_scenario, refuse_idle_keys
from simulator.scenario.schema import Scenario
from simulator.spelling import option
from simulator.studies.benchmark import protocol
from simulator.studies.benchmark.naming import Listed
from simulator.studies.inputs import data_files, is_scenario, plugin_files, scenario_files
from simulator.studies.meta_source import has_a_meta_column


@dataclass(frozen=True, eq=False)
class BenchmarkSet:
    """A data set, ready to be scored. `crowd` is a scenario to simulate, or the replicates themselves."""

    name: str
    kind: str
    crowd: Scenario | list[Replicate]
    settings: Settings
    seed: int
    notes: list[str]
    files: list[Path]
    blocks: Callable[[pd.Series], pd.Series] | None = None

    @property
    def replicates(self) -> int:
        return self.crowd.replicates if isinstance(self.crowd, Scenario) else len(self.crowd)

    @property
    def splits(self) -> int:
        return protocol.splits_for(self.settings, self.replicates)


def _is_read_from_tables(source: Any) -> bool:
    """Whether the options for reading apply to it."""
    if isinstance(source, pd.DataFrame):
        return True
    return isinstance(source, str | Path) and not (is_named(source) or is_scenario(source) or is_result(source))


def _with_meta(source: Any, options: ReadOptions) -> ReadOptions:
    """The options for one source. They carry its column `meta` if, and only if, it has one."""
    if is_named(source):
        return ReadOptions(extra=META if NAMED[source].tables_with_extra else ())
    if not _is_read_from_tables(source):
        return ReadOptions()
    if options.format not in (None, "table"):
        return options
    extra = Hints.of({"extra": options.extra}).extra
    others = [f"{name}:{kind}" if kind else name for name, kind in extra.items() if name != META]
    without_meta = replace(options, extra=others)
    if not has_a_meta_column(source, without_meta):
        return without_meta
    return replace(options, extra=[*others, f"{META}:{extra[META]}" if extra.get(META) else META])


def _check_has_a_poll(polls: list[str]) -> None:
    if not polls:
        raise InputError("It has no poll, and so no mean to measure skill against.")


def _check_read_at_the_close(as_of: object) -> None:
    if as_of not in (None, "final"):
        raise InputError(f"Forecasts without times are dated at the close, so they cannot be read as of {as_of}.")


def _slim(tournament: Tournament) -> Tournament:
    """Without the tables that no score needs, as it travels with every job."""
    has_ledger = len(tournament.trades) or len(tournament.accounts)
    return replace(tournament, trades=pd.DataFrame(), accounts=pd.DataFrame()) if has_ledger else tournament


def _of_data(name: str, kind: str, source: Any, options: ReadOptions, changes: Mapping[str, Any]) -> BenchmarkSet:
    options = _with_meta(source, options)
    data = open_source(source, options)
    _check_has_a_poll(data.tournament.polls)
    given = dict(data.settings) if is_named(source) else {**data.settings, **changes}
    replicates = [(_slim(tournament), truth) for tournament, truth in data]

    dated = protocol.can_be_dated(data.tournament)
    if dated:
        _check_read_at_the_close(given.get("as_of"))
        replicates = [(protocol.dated_at_the_close(tournament), truth) for tournament, truth in replicates]
    if protocol.is_partly_timed(data.tournament):
        # An arm without times has one forecast a question, so the others are read once too.
        given["as_of"] = given.get("as_of") or "final"
    first, _ = replicates[0]
    settings = protocol.fixed_settings(given, protocol.is_timed(first))
    # Making the plan now refuses data that cannot be scored, before any work is done.
    plan = Plan(first, settings, first.polls[0], data.seed)
    limits = [SIMULATED] if first.origin else []
    notes = [*limits, *first.notes, *plan.notes]
    dataset = BenchmarkSet(name, kind, replicates, settings, data.seed, notes, data_files(source, options))
    if not is_named(source):
        return dataset
    # How a named set is read and scored is settled, and needs no notes.
    return replace(dataset, notes=NAMED[source].notes(), blocks=NAMED[source].blocks)


def _of_scenario(name: str, kind: str, source: Any, changes: Mapping[str, Any]) -> BenchmarkSet:
    # The scenario's own aggregators and baseline play no part.
    overrides = {"aggregators": "mean", "evaluation.baseline": None}
    overrides |= {f"evaluation.{key}" if key in Settings.model_fields else key: value for key, value in changes.items()}
    scenario = build_scenario(source, overrides)
    # The changes serve every source, and need not bear on each.
    refuse_idle_keys(source, {}, [scenario])
    if scenario.questions.meta is None:
        # The crowd must be the same whichever methods are asked for.
        scenario = build_scenario(scenario, {"questions.meta": True})
    _check_has_a_poll(scenario.polls)
    check_scenario(scenario)
    settings = protocol.fixed_settings(scenario.evaluation.model_dump(), timed=not scenario.questions.one_shot)
    notes = [SIMULATED, *scenario.notes]
    files = scenario_files(source) + plugin_files(scenario.file_references())
    return BenchmarkSet(name, kind, scenario, settings, scenario.seed, notes, files)


def _check_all_are_used(sources: list[Any], options: ReadOptions, changes: Mapping[str, Any]) -> None:
    """An option that no source takes must not be dropped without a word."""
    unused = [name for name in options.given() if name != "extra"]
    unused += ["format"] if options.format is not None else []
    unused += ["extra"] if set(Hints.of({"extra": options.extra}).extra) - {META} else []
    if unused and not any(map(_is_read_from_tables, sources)):
        raise InputError(
            f"The options for reading ({listing(unused)}) are for your own tables, and no source is one. "
            "Named sets, runs and scenarios are taken whole."
        )
    for key in changes:
        if key in protocol.FIXED_SETTINGS:
            raise InputError(f"'{key}' cannot be set: a benchmark's protocols and its baseline are fixed.")
        if key not in Settings.model_fields and not any(map(is_scenario, sources)):
            raise InputError(f"'{key}' is no key of a scenario's evaluation section, and no source is a scenario.")
        if all(map(is_named, sources)):
            raise InputError(f"'{key}' cannot be set: a named set is always scored in the same way.")


def open_sets(sources: list[Listed], options: ReadOptions, overrides: Mapping[str, Any] | None) -> list[BenchmarkSet]:
    """Read and check every source. `overrides` are keys of the scenarios, or of any source's evaluation settings."""
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"{option('overrides')} must be a dict from keys to values, as in {{'replicates': 5}}.")
    changes = {key.removeprefix("evaluation."): value for key, value in (overrides or {}).items()}
    for_data = {key: value for key, value in changes.items() if key in Settings.model_fields}
    _check_all_are_used([each.source for each in sources], options, changes)

    sets = []
    for name, kind, source in sources:
        try:
            if is_scenario(source):
                sets.append(_of_scenario(name, kind, source, changes))
            else:
                sets.append(_of_data(name, kind, source, options, for_data))
        except InputError as error:
            prefix = "" if str(error).startswith(name) else f"{name}: "
            raise InputError(f"{prefix}{error}") from None
    return sets
