"""`bootstrap`: resample forecasters and questions, refit every method, and see what still differs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulator.data.tournament import Tournament
from simulator.errors import InputError
from simulator.evaluation.lineup import MethodsLike, parse_methods
from simulator.experiments.batch import Stored, scored
from simulator.experiments.folder import is_result
from simulator.experiments.inputs import data_files, plugin_references
from simulator.experiments.manifest import read_manifest
from simulator.experiments.resample import resampled
from simulator.experiments.runs import Out, check, default_settings
from simulator.experiments.shipping import Parcel, code_fingerprint, fingerprint, pack, substituted, unpack
from simulator.experiments.sources import Source, read
from simulator.experiments.sweeps import open_store, write_results
from simulator.experiments.workers import Workers
from simulator.output import spare_inputs
from simulator.scenario.base import checked
from simulator.scenario.loading import bundled, load_scenario
from simulator.scenario.methods import Settings
from simulator.spelling import option

_TABLES = ("results", "scores", "differences")


@dataclass(eq=False)
class Bootstrap:
    """`results` has every resample's scores; resample 0 is the data as it is."""

    scores: pd.DataFrame
    differences: pd.DataFrame
    results: pd.DataFrame
    notes: list[str]


def _refit(design: dict[str, Any], parcel: Parcel, resample: int, tournament: Tournament) -> list[Stored]:
    design = substituted(design, unpack(parcel))
    if resample:
        tournament = resampled(tournament, np.random.default_rng([design["seed"], resample]))
    # Each resample also has its own split into training and test questions.
    return [scored(tournament, None, design | {"seed": design["seed"] + resample}, thorough=False)]


def _spread(values: pd.Series, name: str) -> dict[str, float]:
    draws = values.drop(0, errors="ignore").dropna()
    low, high = draws.quantile([0.025, 0.975])
    return {name: values.get(0, np.nan), f"{name}_mean": draws.mean(), f"{name}_low": low, f"{name}_high": high}


def bootstrap(
    source: Source,
    aggregators: MethodsLike | None = None,
    resamples: int = 100,
    *,
    overrides: Mapping[str, Any] | None = None,
    out: Out = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Bootstrap:
    """`source` is a scenario, whose first replicate is used, or data.

    `overrides` are dotted keys of the scenario or, for data, keys of its `evaluation` section.
    """
    if resamples < 2:
        raise InputError(f"{option('resamples')} must be 2 or more.")
    chosen = {"aggregators": [method.model_dump() for method in parse_methods(aggregators)]} if aggregators else {}
    if isinstance(source, str | Path) and (Path(source).suffix in (".yaml", ".yml") or source in bundled()):
        from simulator.model.tournament import simulate

        design = load_scenario(source, dict(overrides or {}) | chosen)
        check(design)
        tournament = simulate(design)[0]
    else:
        settings = checked(Settings, default_settings(source) | dict(overrides or {}), "options")
        seed = read_manifest(Path(str(source)))["seed"] if is_result(source) else 1
        design = load_scenario({"seed": seed, "seasons": 2, "evaluation": settings.model_dump()} | chosen)
        tournament = read(source, **reading)
        if out:
            spare_inputs([Path(out, f"{name}.csv") for name in _TABLES], data_files(source, reading))
    tournament = replace(tournament, orders=pd.DataFrame(), trades=pd.DataFrame(), accounts=pd.DataFrame())

    plan = design.model_dump(mode="json", include={"seed", "aggregators", "evaluation"})
    parcel = pack(plugin_references(design))
    data = [pd.util.hash_pandas_object(table).to_numpy().tobytes() for table in tournament.tables().values()]
    whole = fingerprint(plan, parcel, data, code_fingerprint())
    store = open_store(out, "bootstrap")
    keys = [f"{whole}-{resample}" for resample in range(resamples + 1)]
    jobs = [([key], partial(_refit, plan, parcel, n)) for n, key in enumerate(keys) if not store.is_done(key)]
    errors = store.fill(jobs, Workers(workers, scheduler), tournament)
    if keys[0] in errors:
        raise InputError(errors[keys[0]])

    results = store.table([(key, {"resample": n}) for n, key in enumerate(keys) if key not in errors])
    names = results["arm"] + "/" + results["aggregator"]
    brier = results.assign(name=names).pivot(index="resample", columns="name", values="brier")[names.unique()]
    scores = pd.DataFrame([{"method": name} | _spread(brier[name], "brier") for name in brier])
    differences = pd.DataFrame(
        [{"first": b, "second": a} | _spread(brier[b] - brier[a], "difference") for a, b in combinations(brier, 2)]
    )
    notes = [
        *tournament.notes,
        (
            f"Brier scores run from 0 to 2. Intervals hold the middle 95% of {resamples} "
            "resamples of forecasters and questions, each split and fitted anew."
        ),
    ]
    notes += [f"FAILED: {error}" for error in dict.fromkeys(filter(None, [*errors.values(), *results["error"]]))]
    outcome = Bootstrap(scores, differences, results, notes)
    if out:
        for name in _TABLES:
            write_results(Path(out, f"{name}.csv"), getattr(outcome, name))
    return outcome
