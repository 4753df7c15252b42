"""`bootstrap`: resample forecasters and questions, refit every method, and see what still differs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, option
from simulator._utils.formatting import Displayed
from simulator._utils.output import claims_out
from simulator._utils.sections import checked
from simulator.data.tournament import Tournament
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.methods import (
    Aggregators,
    Key,
    MethodSpec,
    file_references,
    parse_methods,
    resolve_methods,
    runnable,
)
from simulator.evaluation.resampling import resampled
from simulator.evaluation.result import SIMULATED
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import TAILS
from simulator.model.scenario.loading import ScenarioLike
from simulator.readers.sources import ReadingKeywords, ReadOptions, Source, lists_keywords, open_source
from simulator.runs.shipping import data_fingerprint
from simulator.runs.store import Inputs, Runs, Store, Task, finished_manifest, open_store, save_results
from simulator.runs.workers import Workers
from simulator.studies.inputs import (
    carrying_meta,
    check_has_meta,
    check_whole,
    checked_scenario,
    checked_seed,
    data_files,
    is_scenario,
    read_written,
)

DEFAULT_AGGREGATORS = "mean,gjp"
_FILES = ("scores.csv", "differences.csv", "results.csv")
_TEXT_COLUMNS = ("arm", "aggregator", "rival_arm", "rival_aggregator", "error")
_SPREAD = ("", "_mean", "_low", "_high")


@dataclass(eq=False, repr=False)
class Bootstrap(Displayed):
    """The result of `bootstrap`: how each method's score varies over resamples of the data.

    Attributes
    ----------
    scores : DataFrame
        Each method's Brier score on the data, and its mean and middle 95% over the resamples.
    differences : DataFrame
        The same for each method's score less another's.
    results : DataFrame
        Every resample's scores. Resample 0 is the data as it is.
    notes : list of str

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> simulator.bootstrap(scenario, "mean", resamples=2, workers=1).results["resample"].tolist()
    [0, 1, 2]
    """

    scores: pd.DataFrame
    differences: pd.DataFrame
    results: pd.DataFrame
    notes: list[str]

    def heading(self) -> str:
        return "Brier score (0 to 2): on the data, and over the resamples"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        return self.scores

    def findings(self) -> list[str]:
        failures = [note for note in self.notes if note.startswith("FAILED")]
        scored = self.scores.dropna(subset="brier")
        if scored.empty:
            return failures
        best = scored.loc[scored["brier"].idxmin()]
        ends = f"{best['brier_low']:.3f} to {best['brier_high']:.3f}"
        spread = "but it failed in some resamples" if pd.isna(best["brier_low"]) else f"and {ends} over the resamples"
        name = Key(best["arm"], best["aggregator"])
        return [*failures, f"{name} had the least error: {best['brier']:.3f}, {spread}."]

    def caveats(self) -> list[str]:
        return self.notes


def load(folder: Path) -> Bootstrap:
    """Open the folder of a bootstrap. Earlier versions stored no notes."""
    manifest = finished_manifest(folder, "bootstrap", "results.csv")
    scores, differences, results = (
        read_written(folder / name, _TEXT_COLUMNS, ["arm", "aggregator"]) for name in _FILES
    )
    return Bootstrap(scores, differences, results.fillna({"error": ""}), manifest.get("notes", []))


@dataclass(frozen=True)
class _Scoring:
    specs: list[MethodSpec]
    settings: Settings
    seed: int


def _refit(tasks: list[Inputs], resample: int, data: Tournament) -> Iterator[pd.DataFrame]:
    [inputs] = tasks
    if resample:
        data = resampled(data, np.random.default_rng([inputs["seed"], resample]))
    # Each resample also has its own split into training and test questions.
    seed = inputs["seed"] + resample
    settings = Settings(**inputs["settings"])
    if resample and settings.splits == "auto":
        settings = settings.model_copy(update={"splits": 1})
    yield evaluate(data, inputs["aggregators"], settings, seed=seed, between_arms=False, details=False).scores


def _run_resamples(
    tournament: Tournament, scoring: _Scoring, resamples: int, store: Store, workers: Workers
) -> tuple[pd.DataFrame, list[str]]:
    """Every resample's scores, and the errors."""
    tournament = tournament.with_tables(orders=None, trades=None, accounts=None)
    inputs = {
        "aggregators": [spec.model_dump() for spec in scoring.specs],
        "settings": scoring.settings.model_dump(),
        "seed": scoring.seed,
        "data": data_fingerprint(tournament),
    }
    runs = Runs([Task(_refit, inputs, range(resamples + 1), labels={})], store, file_references(scoring.specs))
    errors = {failure.replicate: failure.error for failure in runs.compute(workers, tournament)}
    if 0 in errors:
        raise InputError(errors[0])
    results = runs.table().rename(columns={"replicate": "resample"})
    distinct_errors = dict.fromkeys([*errors.values(), *results["error"]])
    return results, [error for error in distinct_errors if error]


def _spread(by_resample: pd.Series) -> list[float]:
    on_the_data = by_resample.get(0, np.nan)
    draws = by_resample.drop(0, errors="ignore")
    # The resamples that a method survives are no fair sample.
    if draws.isna().any():
        return [on_the_data, np.nan, np.nan, np.nan]
    return [on_the_data, draws.mean(), *draws.quantile(TAILS)]


def _summarise(results: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    by_method = results.set_index("resample").groupby(["arm", "aggregator"], sort=False)["brier"]
    brier = {Key(*key): values for key, values in by_method}
    levels = [[*key, *_spread(values)] for key, values in brier.items()]
    gaps = [[*later, *earlier, *_spread(brier[later] - brier[earlier])] for earlier, later in combinations(brier, 2)]
    level_columns = ["arm", "aggregator", *(f"brier{part}" for part in _SPREAD)]
    gap_columns = ["arm", "aggregator", "rival_arm", "rival_aggregator", *(f"difference{part}" for part in _SPREAD)]
    return pd.DataFrame(levels, columns=level_columns), pd.DataFrame(gaps, columns=gap_columns)


def _from_data(
    source: Any, aggregators: Aggregators, overrides: Mapping[str, Any], options: ReadOptions, seed: int | None
) -> tuple[Tournament, _Scoring]:
    specs = parse_methods(DEFAULT_AGGREGATORS if aggregators is None else aggregators)
    methods = resolve_methods(specs)
    data = open_source(source, carrying_meta(source, options, methods))
    check_has_meta(data.tournament, methods)
    settings = checked(Settings, {"splits": "auto", **data.settings, **overrides}, "bootstrap")
    return data.tournament, _Scoring(specs, settings, data.seed if seed is None else seed)


@claims_out
@lists_keywords
def bootstrap(
    source: Source | ScenarioLike,
    aggregators: Aggregators = None,
    resamples: int = 100,
    *,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Bootstrap:
    """Resample forecasters and questions, and split and fit anew each time.

    Parameters
    ----------
    source
        A scenario, whose first replicate is used, or anything that `read` takes.
    aggregators : optional
        As for `compare`. By default the scenario's, or `mean` and `gjp`.
    resamples : int
    overrides : dict, optional
        Dotted keys of the scenario or, for data, keys of its `evaluation` section.
    seed : int, optional
        The seed of the resamples and of a scenario's simulation, in place of the source's.
    out, workers, scheduler : optional
        As for `sweep`.

    Returns
    -------
    Bootstrap

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> found = simulator.bootstrap(scenario, ["mean", "median"], resamples=3, workers=1)
    >>> found.differences[["aggregator", "rival_aggregator"]].to_numpy().tolist()
    [['median', 'mean']]
    """
    options = ReadOptions(**reading)
    check_whole("resamples", resamples, least=2)
    seed = checked_seed(seed)
    if is_scenario(source):
        # The model brings Mesa and numba, which data does not need.
        from simulator.model.tournament import simulate

        if options.given() or options.format is not None:
            raise InputError(
                f"A scenario is taken whole, and the options for reading, such as {option('where')}, are for your own "
                "tables. To use a part of it, change its keys."
            )
        scenario = checked_scenario(source, overrides, aggregators, seed)
        tournament, _ = simulate(scenario)
        scoring = _Scoring(parse_methods(scenario.aggregators), scenario.evaluation, scenario.seed)
        limits = [SIMULATED, *scenario.notes]
    else:
        tournament, scoring = _from_data(source, aggregators, overrides or {}, options, seed)
        limits = [SIMULATED] if tournament.origin else []
    methods, meta_notes = runnable(resolve_methods(scoring.specs), tournament)
    labels = [each.label for each in methods]
    scoring = replace(scoring, specs=[spec for spec in scoring.specs if spec.label in labels])

    store = open_store(out, "bootstrap", data_files(source, options), _FILES)
    results, errors = _run_resamples(tournament, scoring, resamples, store, Workers(workers, scheduler))
    method = (
        f"Intervals hold the middle 95% of {resamples} resamples of forecasters and questions, each split and fitted "
        "anew. They are not corrected for the number of methods."
    )
    notes = [*limits, *tournament.notes, *meta_notes, method, *(f"FAILED: {error}" for error in errors)]
    scores, differences = _summarise(results)
    if out:
        files = dict(zip(_FILES, [scores, differences, results], strict=True))
        save_results(Path(out), "bootstrap", files, kept=_FILES, notes=notes)
    return Bootstrap(scores, differences, results, notes)
