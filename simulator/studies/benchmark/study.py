"""`benchmark`: aggregators' skill on many data sets, each run stored as it ends."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from simulator._utils.errors import InputError
from simulator._utils.output import claims_out, files_in, write_table
from simulator.aggregators.panel import MissingColumn
from simulator.evaluation.baseline import Key
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.methods import (
    PUBLISHED,
    Aggregators,
    MethodSpec,
    file_references,
    parse_methods,
    resolve_methods,
)
from simulator.evaluation.result import Replicate
from simulator.evaluation.scores import KEYS, TABLES, Evaluation, table_of
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import ENOUGH_REPLICATES
from simulator.model.scenario.schema import Scenario
from simulator.model.tournament import simulate
from simulator.readers.options import DateOrder, Names, ReadOptions, Scale, Table
from simulator.readers.registry import Format
from simulator.runs.manifest import check_folder, draft_of, write_manifest
from simulator.runs.shipping import Parcel, data_fingerprint, fingerprint, pack, substituted, unpack
from simulator.runs.store import NO_EFFECT, Store, Stored, as_stored, open_store, replace_results
from simulator.runs.workers import Job, Workers
from simulator.studies.benchmark import datasets
from simulator.studies.benchmark.datasets import BenchmarkSet, Sources, list_sources, open_sets
from simulator.studies.benchmark.result import BASELINE, DOES_NOT_APPLY, FAILED, SCORED, SKILL, Benchmark, skill_of
from simulator.studies.inputs import checksums, plugin_files
from simulator.studies.report import add_benchmark_report

# MERGED From the stored scores of one data set's runs to its rows of benchmark.csv.

# How the error starts where a method needs a column that the data lacks, or takes no questions of its type.
UNSUITED = rf"^(?:{MissingColumn.__name__}: |{InputError.__name__}: (?=it does not apply))"
_NO_MARKET = "it reads prices, and there is no market"
_OF_A_METHOD = ["replicate", *KEYS]


def _over_splits(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Numbers are averaged, and an error in any split stays."""
    numbers = rows.select_dtypes("number")
    how = {column: "mean" if column in numbers else "first" for column in rows if column not in by}
    if "error" in how:
        how["error"] = "max"
    return rows.groupby(by, sort=False, as_index=False).agg(how)


def _evaluation(rows: pd.DataFrame, baseline: Key) -> Evaluation:
    """New splits are no new evidence, so each question's scores are averaged over them before any test."""
    statuses = table_of("methods", [rows.drop_duplicates(["split", *_OF_A_METHOD])])
    question_scores = table_of("question_scores", [rows.dropna(subset="question")])
    tables = {name: table_of(name, []) for name in TABLES}
    tables["methods"] = _over_splits(statuses, _OF_A_METHOD)
    tables["question_scores"] = _over_splits(question_scores, [*_OF_A_METHOD, "question", "group"])
    return Evaluation(protocol="", baseline=baseline, notes=[], fitted={}, **tables)


def _arm_scores(rows: pd.DataFrame, arm: str, baseline: Key) -> pd.DataFrame:
    is_own = rows["arm"] == arm
    is_baseline = (rows["arm"] == baseline.arm) & (rows["aggregator"] == baseline.aggregator)
    takes_part = rows["replicate"].isin(rows["replicate"][is_own])
    evaluation = _evaluation(rows[(is_own | is_baseline) & takes_part], baseline)

    scores = evaluation.scores[evaluation.scores["arm"] == arm]
    scored = scores.dropna(subset="difference")
    skills = [skill_of(evaluation.comparer, Key(arm, label), baseline) for label in scored["aggregator"]]
    return scores.join(pd.DataFrame(skills, scored.index, SKILL, dtype=float))


def _scores(rows: pd.DataFrame) -> pd.DataFrame:
    """Each poll is measured against its own mean. Prices and published pools go against the first poll's."""
    polls = rows["arm"][rows["reads"] == "forecasts"].unique().tolist()
    by_arm = []
    for arm in rows["arm"].unique():
        baseline = Key(arm if arm in polls else polls[0], BASELINE)
        by_arm.append(_arm_scores(rows, arm, baseline))
    return pd.concat(by_arm, ignore_index=True)


def _without_scores(errors: Mapping[str, str]) -> pd.DataFrame:
    table = pd.DataFrame({"arm": "", "aggregator": list(errors), "error": list(errors.values())})
    return table.assign(n_questions=0, n_numeric=0)


def _with_every_method(
    dataset: BenchmarkSet, labels: list[str], rows: pd.DataFrame, unfinished: Mapping[str, str]
) -> pd.DataFrame:
    if BASELINE in unfinished:
        return _without_scores(dict.fromkeys(labels, unfinished[BASELINE]))
    rows = rows[~rows["aggregator"].isin(list(unfinished))]
    rows = rows.assign(error=rows["error"].where(rows["unsuited"] == "", rows["unsuited"]))
    if dataset.blocks:
        rows = rows.assign(group=dataset.blocks(rows["question"]))
    scores = _scores(rows)

    present = set(rows["aggregator"])
    errors = {label: unfinished.get(label, _NO_MARKET) for label in labels if label not in present}
    return pd.concat([scores, _without_scores(errors)], ignore_index=True) if errors else scores


def dataset_scores(
    dataset: BenchmarkSet, labels: list[str], rows: pd.DataFrame, unfinished: Mapping[str, str]
) -> pd.DataFrame:
    """A row for each arm and aggregator. One that has no score, in even one split or replicate, has only its error."""
    scores = _with_every_method(dataset, labels, rows, unfinished)
    error = scores["error"]
    is_unsuited = error.str.match(UNSUITED) | (error == _NO_MARKET)
    status = pd.Series(SCORED, scores.index).mask(error != "", FAILED).mask(is_unsuited, DOES_NOT_APPLY)
    scores = scores.assign(
        error=error.str.replace(UNSUITED, "", regex=True),
        dataset=dataset.name,
        status=status,
        kind=dataset.kind,
        protocol=datasets.describe(dataset.settings, dataset.replicates),
    )
    first = ["dataset", *KEYS, *SKILL]
    return scores.reindex(columns=[*first, *scores.columns.difference(first, sort=False)])


# MERGED A benchmark's runs: one for each data set, replicate, split and aggregator, each stored as it ends.


class _Scoring(NamedTuple):
    """All that one run depends on, but for its crowd and its aggregator."""

    settings: Settings
    seed: int
    replicate: int
    between_arms: bool


class Run(NamedTuple):
    dataset: str
    aggregator: str
    replicate: int
    split: int


def _question_scores(crowd: Replicate, method: dict[str, Any], scoring: _Scoring) -> Stored:
    """The method's status and its score on each question. The mean's run also has the prices and published pools."""
    tournament, truth = crowd
    is_baseline = method["label"] == BASELINE
    evaluation = evaluate(
        tournament,
        [method],
        scoring.settings.model_copy(update={"baseline": f"{tournament.polls[0]}/{BASELINE}"}),
        truth,
        seed=scoring.seed,
        replicate=scoring.replicate,
        between_arms=scoring.between_arms and is_baseline,
        details=False,
    )
    status = evaluation.methods
    pools_orders = status["arm"].isin(tournament.markets) & (status["reads"] == "forecasts")
    is_wanted = is_baseline | (status["aggregator"] == method["label"])
    status = status[is_wanted & ~pools_orders]
    # The store tries a run with an error again, which is no use where the method does not apply.
    is_unsuited = status["error"].str.match(UNSUITED)
    status = status.assign(unsuited=status["error"].where(is_unsuited, ""), error=status["error"].mask(is_unsuited, ""))
    return as_stored(status.merge(evaluation.question_scores, how="left", on=["replicate", *KEYS]))


def _score(crowd: Replicate, methods: list[dict[str, Any]], parcel: Parcel, scoring: _Scoring) -> list[Stored]:
    return [_question_scores(crowd, method, scoring) for method in substituted(methods, unpack(parcel))]


def _simulate_and_score(
    design: dict[str, Any], methods: list[dict[str, Any]], parcel: Parcel, scoring: _Scoring
) -> list[Stored]:
    scenario = Scenario(**substituted(design, unpack(parcel)))
    return _score(simulate(scenario, scoring.replicate), methods, parcel, scoring)


class Runs:
    """Every run's key in the store, and the jobs for those that are not there yet."""

    def __init__(self, sets: Sequence[BenchmarkSet], specs: list[MethodSpec], store: Store) -> None:
        self.store = store
        self.keys: dict[Run, str] = {}
        self.jobs: list[tuple[list[str], Job]] = []
        self.errors: dict[str, str] = {}
        scenarios = [each.crowd for each in sets if isinstance(each.crowd, Scenario)]
        references = [reference for scenario in scenarios for reference in scenario.file_references()]
        self._parcel = pack(sorted({*references, *file_references(specs)}))
        self._methods = {spec.label: spec.model_dump() for spec in specs}
        self._method_prints = {label: self._fingerprint(method) for label, method in self._methods.items()}
        for dataset in sets:
            for replicate in range(1, dataset.replicates + 1):
                self._add_replicate(dataset, replicate)

    @property
    def reused(self) -> int:
        return len(self.keys) - sum(len(keys) for keys, _ in self.jobs)

    def _fingerprint(self, *parts: Any) -> str:
        return self.store.fingerprint_of(list(parts), self._parcel)

    def _pending(self, dataset: str, crowd_print: str, split: int, scoring: _Scoring) -> dict[str, dict[str, Any]]:
        """Note the keys of one split's runs. Return the methods that are still to run, by key."""
        plain_scoring = scoring._asdict() | {"settings": scoring.settings.model_dump()}
        pending = {}
        for label, method in self._methods.items():
            key = fingerprint(crowd_print, self._method_prints[label], plain_scoring)
            self.keys[Run(dataset, label, scoring.replicate, split)] = key
            if not self.store.is_done(key):
                pending[key] = method
        return pending

    def _add_replicate(self, dataset: BenchmarkSet, replicate: int) -> None:
        if isinstance(dataset.crowd, Scenario):
            design = dataset.crowd.model_dump(exclude=NO_EFFECT)
            crowd_print = self._fingerprint(design)
            score = partial(_simulate_and_score, design)
        else:
            tournament, truth = dataset.crowd[replicate - 1]
            crowd_print = self._fingerprint(data_fingerprint(tournament), truth is None)
            score = partial(_score, (tournament, truth))

        for split in range(dataset.splits):
            scoring = _Scoring(
                dataset.settings, dataset.seed + split, replicate, dataset.replicates < ENOUGH_REPLICATES
            )
            pending = self._pending(dataset.name, crowd_print, split, scoring)
            if isinstance(dataset.crowd, Scenario) and pending:
                # The methods share one simulation.
                batches = [pending]
            else:
                batches = [{key: method} for key, method in pending.items()]
            for batch in batches:
                self.jobs.append((list(batch), partial(score, list(batch.values()), self._parcel, scoring)))

    def run(self, workers: Workers) -> None:
        self.errors = self.store.fill(self.jobs, workers)

    def question_scores(self, dataset: str) -> pd.DataFrame:
        """The stored rows of a data set's finished runs."""
        tables = []
        for run, key in self.keys.items():
            if run.dataset == dataset and key not in self.errors:
                tables.append(self.store.table([(key, {"split": run.split})]))
        filled = [table for table in tables if len(table)]
        return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()

    def unfinished(self, dataset: str) -> dict[str, str]:
        """An error for each aggregator with a run on this data set that did not finish."""
        errors = {}
        for run, key in self.keys.items():
            if run.dataset == dataset and key in self.errors:
                errors[run.aggregator] = self.errors[key]
        return errors


# MERGED `benchmark`: check everything, run what is not stored yet, and write the result.

DEFAULT_AGGREGATORS = "median,logodds,neyman,extremized-logodds,platt,gjp,ridge,auto"
# These are scored wherever they can be, whether or not they are asked for.
_ALWAYS_SCORED = (BASELINE, "last-price", PUBLISHED.label)
_FILES = ("benchmark.csv", "benchmark.parquet", "averages.csv")


def _methods(aggregators: Aggregators) -> list[MethodSpec]:
    """The mean, and then the others."""
    specs = parse_methods(DEFAULT_AGGREGATORS if aggregators is None else aggregators)
    resolve_methods(specs)
    for spec in specs:
        if spec.label in _ALWAYS_SCORED and (spec.name != spec.label or spec.params):
            raise InputError(f"In a benchmark, the label '{spec.label}' is kept for the built-in method. Give another.")
    return [MethodSpec(name=BASELINE), *(spec for spec in specs if spec.label not in _ALWAYS_SCORED)]


def _save(folder: Path, result: Benchmark, sets: list[BenchmarkSet], inputs: list[Path]) -> None:
    scoring = {each.name: {"seed": each.seed, "settings": each.settings.model_dump()} for each in sets}
    with draft_of(folder) as draft:
        write_table(draft / "benchmark.csv", result.scores)
        write_table(draft / "benchmark.parquet", result.scores)
        write_table(draft / "averages.csv", result.averages)
        write_manifest(
            draft,
            "benchmark",
            datasets=scoring,
            notes=result.notes,
            runs=result.runs,
            reused=result.reused,
            checksums=checksums(inputs),
            files=files_in(draft),
        )
        replace_results(draft, folder, "benchmark.csv")


@claims_out
def benchmark(
    sources: Sources = None,
    aggregators: Aggregators = None,
    *,
    judgement: Sources = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    questions: Table | None = None,
    prices: Table | None = None,
    orders: Table | None = None,
    forecasters: Table | None = None,
    extra: Names = (),
    columns: Mapping[str, str] | None = None,
    where: Names = (),
    scale: Scale | None = None,
    dates: DateOrder | None = None,
    forecast_columns: str | None = None,
    sheet: str | None = None,
    keep_far_dates: bool = False,
    format: Format | None = None,
) -> Benchmark:
    """Measure aggregators' skill over the mean on many crowds, out of sample.

    A crowd with dates is scored forward in time, and one without on repeated splits. Workers are new processes, so a
    script must call this under ``if __name__ == "__main__":``, or pass ``workers=1``.

    Parameters
    ----------
    sources : optional
        Anything that `read` or `run` takes, a list of those, or a dict from names to them. By default every named
        set, for which ``"all"`` also stands.
    aggregators : optional
        As for `compare`. The mean is always scored. By default, so are eight common methods.
    judgement : optional
        Further sources, or some of `sources` again, whose crowds judge facts. They are averaged apart from the rest
        of your own, which count as forecasting the future.
    overrides : dict, optional
        Dotted keys for the scenarios. Those of the `evaluation` section apply to your data too, but not to named sets.
    out, workers, scheduler, report : optional
        As for `sweep`. With `out`, the same call resumes.
    questions, prices, orders, forecasters, extra, columns, where : optional
        As for `read`, for each of your own tables. A column `meta` is carried without being named.
    scale, dates, forecast_columns, sheet, keep_far_dates, format : optional
        As for `read`.

    Returns
    -------
    Benchmark

    Examples
    --------
    >>> import simulator
    >>> few = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 3}}}
    >>> many = few | {"arms": {"crowd": {"size": 30}}}
    >>> found = simulator.benchmark({"few": few, "many": many}, {"highest": max}, workers=1)
    >>> found.summary()[["Kind", "Aggregator", "Sets"]].to_numpy().tolist()
    [['forecasting', 'highest', '2 of 2']]
    """
    options = ReadOptions.among(locals())
    specs = _methods(aggregators)
    pool = Workers(workers, scheduler)
    sets = open_sets(list_sources(sources, judgement), options, overrides)
    inputs = plugin_files(file_references(specs)) + [file for dataset in sets for file in dataset.files]
    store = open_store(out, "benchmark")
    if out:
        check_folder(Path(out), overwrite=True, inputs=inputs, names=_FILES)

    runs = Runs(sets, specs, store)
    runs.run(pool)
    labels = [spec.label for spec in specs]
    scores = []
    for dataset in sets:
        rows = runs.question_scores(dataset.name)
        scores.append(dataset_scores(dataset, labels, rows, runs.unfinished(dataset.name)))
    notes = {dataset.name: dataset.notes for dataset in sets}
    result = Benchmark(pd.concat(scores, ignore_index=True), notes, len(runs.keys), runs.reused)

    if out:
        _save(Path(out), result, sets, inputs)
    if out and report:
        add_benchmark_report(Path(out))
    return result
