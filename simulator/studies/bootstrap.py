"""`bootstrap`: resample forecasters and questions, refit every method, and see what still differs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, positions_within, sorted_by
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
from simulator.evaluation.result import SIMULATED
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import TAILS
from simulator.model.scenario.loading import ScenarioLike, load_scenario, with_aggregators
from simulator.readers.sources import ReadingKeywords, ReadOptions, Source, lists_keywords, open_source
from simulator.runs.shipping import data_fingerprint
from simulator.runs.store import Inputs, Runs, Store, Task, finished_manifest, open_store, save_results
from simulator.runs.workers import Workers
from simulator.studies.inputs import carrying_meta, check_has_meta, check_whole, data_files, is_scenario, read_written

DEFAULT_AGGREGATORS = "mean,gjp"
_FILES = ("scores.csv", "differences.csv", "results.csv")
_TEXT_COLUMNS = ("arm", "aggregator", "rival_arm", "rival_aggregator", "error")
_SPREAD = ("", "_mean", "_low", "_high")


def copies_of_units(units: Array, rng: np.random.Generator) -> Array:
    """How often each element is drawn, when whole units are drawn with replacement."""
    unit, distinct = pd.factorize(units)
    if not len(unit):
        return unit
    chances = np.full(len(distinct), 1 / len(distinct))
    return rng.multinomial(len(distinct), chances)[unit]


def _repeats(copies: Array) -> tuple[Array, Array]:
    """For each copy, the position of its original and its own number, from 0."""
    return np.repeat(np.arange(len(copies)), copies), positions_within(copies)


def _id_of_copy(original: str, number: int) -> str:
    # A bare number might give an id that the data has already.
    return f"{original} ({number + 1}, resampled)" if number else original


def _ids_of_copies(ids: pd.Categorical, number: Array) -> pd.Categorical:
    """The ids of these copies. As in a checked table, the categories are sorted and all in use."""
    original, names = ids.codes, ids.categories.tolist()
    if not names:
        return ids
    has_id = original >= 0
    pair, pairs = pd.factorize((number * len(names) + original)[has_id], size_hint=len(names))
    labels = [_id_of_copy(names[each % len(names)], each // len(names)) for each in pairs.tolist()]
    categories, place = np.unique(np.array(labels, object), return_inverse=True)
    codes = np.full(len(ids), -1)
    codes[has_id] = place[pair]
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype="str"), validate=False)


def _copied(table: pd.DataFrame, rows: Array, copy: dict[str, Array], order_by: Sequence[str] = ()) -> pd.DataFrame:
    """These rows of a table. `copy` has the columns of ids, with the number of the copy that each row belongs to."""
    if not len(table):
        return table
    ids = {name: _ids_of_copies(table[name].array[rows], number) for name, number in copy.items()}
    if "arm" in table:
        ids["arm"] = table["arm"].array[rows].remove_unused_categories()
    order = sorted_by(*(ids[name].codes for name in order_by)) if order_by else np.arange(len(rows))
    copied = table.take(rows[order])
    copied.index = pd.RangeIndex(len(rows))
    for name, values in ids.items():
        copied[name] = values[order]
    return copied


def _copies_of_people(forecasts: pd.DataFrame, rng: np.random.Generator) -> Array:
    """For each row, how often its author is drawn. Each arm is drawn apart, and a team as a whole."""
    arm, person, team = (forecasts[name].array.codes.astype(int) for name in ("arm", "forecaster", "team"))
    member = person * (arm.max(initial=0) + 1) + arm
    # Someone who was in several teams is drawn with one of them.
    last_team = np.full(member.max(initial=0) + 1, -1)
    np.maximum.at(last_team, member, team)
    team = last_team[member]
    unit = np.where(team >= 0, -1 - team, person)
    copies = np.zeros(len(forecasts), int)
    for each in np.unique(arm):
        copies[arm == each] = copies_of_units(unit[arm == each], rng)
    return copies


def _copied_questions(questions: pd.DataFrame, copies: Array) -> pd.DataFrame:
    rows, copy = _repeats(copies)
    originals = questions["question"].to_numpy()[rows]
    ids = np.array(list(map(_id_of_copy, originals, copy)), object)
    order = np.argsort(ids)
    return questions.take(rows[order]).assign(question=ids[order]).reset_index(drop=True)


def _copied_forecasts(tournament: Tournament, people_copies: Array, question_copies: Array) -> pd.DataFrame:
    """Each copy of a person answers each copy of their questions."""
    question, _ = tournament.locate(tournament.forecasts)
    rows, copy = _repeats(people_copies * question_copies[question])
    of_person, of_question = np.divmod(copy, question_copies[question[rows]])
    numbers = {"forecaster": of_person, "team": of_person, "question": of_question}
    return _copied(tournament.forecasts, rows, numbers, ["arm", "question", "forecaster"])


def _copied_forecasters(forecasters: pd.DataFrame, copies: int) -> pd.DataFrame:
    rows, copy = _repeats(np.full(len(forecasters), copies))
    return _copied(forecasters, rows, {"forecaster": copy})


def resampled(tournament: Tournament, rng: np.random.Generator, fixed: Array | None = None) -> Tournament:
    """Draw each poll's forecasters (whole teams), and groups of questions but for the `fixed` ones.

    Copies of a question keep its group, so they stay on one side of any split. Orders are left out.
    """
    questions = tournament.questions
    drawn = np.ones(len(questions), bool) if fixed is None else ~fixed
    question_copies = np.ones(len(questions), int)
    question_copies[drawn] = copies_of_units(questions["group"].to_numpy()[drawn], rng)
    people_copies = _copies_of_people(tournament.forecasts, rng)

    def on_drawn_questions(table: pd.DataFrame, order_by: Sequence[str] = ()) -> pd.DataFrame:
        question, _ = tournament.locate(table)
        rows, copy = _repeats(question_copies[question])
        return _copied(table, rows, {"question": copy}, order_by)

    return tournament.with_tables(
        questions=_copied_questions(questions, question_copies),
        forecasts=_copied_forecasts(tournament, people_copies, question_copies),
        forecasters=_copied_forecasters(tournament.forecasters, people_copies.max(initial=1)),
        aggregates=on_drawn_questions(tournament.aggregates, ["arm", "question"]),
        prices=on_drawn_questions(tournament.prices),
    )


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
        return [note for note in self.notes if note.startswith("FAILED")]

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
    yield evaluate(data, inputs["aggregators"], settings, seed=seed, between_arms=False, details=False).scores


def _run_resamples(
    tournament: Tournament, scoring: _Scoring, resamples: int, store: Store, workers: Workers
) -> tuple[pd.DataFrame, list[str]]:
    """Every resample's scores, and the errors."""
    tournament = replace(tournament, orders=pd.DataFrame(), trades=pd.DataFrame(), accounts=pd.DataFrame())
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
    settings = checked(Settings, {**data.settings, **overrides}, "bootstrap")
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
    if seed is not None:
        check_whole("seed", seed, least=0)
        seed = int(seed)
    if is_scenario(source):
        # The model brings Mesa and numba, which data does not need.
        from simulator.model.lookup import check_scenario
        from simulator.model.tournament import simulate

        if options.given() or options.format is not None:
            raise InputError(
                f"A scenario is taken whole, and the options for reading, such as {option('where')}, are for your own "
                "tables. To use a part of it, change its keys."
            )
        changes = with_aggregators(overrides, aggregators)
        if seed is not None:
            changes["seed"] = seed
        scenario = load_scenario(source, changes)
        check_scenario(scenario)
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
        f"Brier scores run from 0 to 2. Intervals hold the middle 95% of {resamples} "
        "resamples of forecasters and questions, each split and fitted anew."
    )
    notes = [*limits, *tournament.notes, *meta_notes, method, *(f"FAILED: {error}" for error in errors)]
    scores, differences = _summarise(results)
    if out:
        files = dict(zip(_FILES, [scores, differences, results], strict=True))
        save_results(Path(out), "bootstrap", files, kept=_FILES, notes=notes)
    return Bootstrap(scores, differences, results, notes)
