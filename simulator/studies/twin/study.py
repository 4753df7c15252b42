"""`twin`: a scenario fitted to a real crowd, or to published figures."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from simulator._utils.arrays import one_thread
from simulator._utils.errors import InputError
from simulator._utils.formatting import Displayed, as_quantities, as_text
from simulator._utils.output import check_file, claims_out, write_text
from simulator._utils.sections import dump
from simulator.evaluation.settings import AsOf, as_of_text
from simulator.model.scenario.loading import ScenarioLike, build_scenario, load_scenario
from simulator.model.scenario.worlds import leaves
from simulator.readers.sources import ReadingKeywords, ReadOptions, Source, lists_keywords, open_source
from simulator.runs.folder import MANIFEST
from simulator.runs.store import Store, open_store
from simulator.runs.workers import Workers
from simulator.studies.inputs import check_whole, data_files, is_scenario
from simulator.studies.twin.crowd import CrowdProblem
from simulator.studies.twin.published import PublishedProblem
from simulator.studies.twin.search import Matching, Problem, Search

ROUNDS = 3


@dataclass(eq=False, repr=False)
class Twin(Displayed):
    """A scenario fitted to a real crowd or to published figures, and how well it matches.

    Attributes
    ----------
    scenario : dict
        An ordinary scenario, for `run` or `simulate`: the best fit, with the other fits under `plausible`.
    statistics : DataFrame
        Each `statistic`: its `real` value, its mean (`twin`) and standard deviation (`twin_sd`) over fresh
        replicates, and whether it was `fitted` to. A crowd's Brier scores here run from 0 to 1.
    parameters : DataFrame
        Each `parameter`: its `value`, a rough 95% range from `low` to `high`, and whether the evidence has it
        `pinned_down`.
    sets : DataFrame
        At least 100 other sets of those parameters that the evidence cannot rule out, one a row.
    notes : list of str
        How the data was read, and what the twin leaves out.

    See Also
    --------
    twin : Makes one, and has an example.
    """

    scenario: dict[str, Any]
    statistics: pd.DataFrame
    parameters: pd.DataFrame
    sets: pd.DataFrame
    notes: list[str]

    def heading(self) -> str:
        pinned = self.parameters["pinned_down"]
        return f"{self.scenario['description']}: the evidence pins down {pinned.sum()} of {len(pinned)} parameters"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The real statistics beside the twin's."""
        return self.statistics

    def caveats(self) -> list[str]:
        return self.notes


def _statistics_table(problem: Problem, simulated: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame({"real": problem.real, "twin": simulated.mean(), "twin_sd": simulated.std()})
    table = table.loc[list(problem.real)]
    table["fitted"] = table.index.isin(problem.fitted)
    return table.rename_axis("statistic").reset_index()


def _loose_note(parameters: pd.DataFrame) -> str:
    loose = parameters["parameter"][~parameters["pinned_down"]]
    return (
        f"The evidence cannot pin down: {', '.join(loose) or 'nothing'}. Those rest largely on their starting values."
    )


def _as_comments(result: Twin) -> str:
    """How well the twin matches, to keep in its file."""
    ranges = {name: as_quantities(result.parameters[name].round(3)) for name in ("value", "low", "high")}
    parts = [
        "Real against simulated",
        as_text(result.statistics),
        "\nFitted parameters, with rough 95% ranges",
        as_text(result.parameters.assign(**ranges)),
        f"\n{_loose_note(result.parameters)}",
    ]
    return "".join(f"# {line}".rstrip() + "\n" for line in "\n".join(parts).splitlines())


def plausible_values(problem: Problem, search: Search) -> dict[str, Any]:
    """A scenario's `plausible`: each key that the search moved, with its values."""
    best = problem.scenario(search.best)
    values = [leaves(problem.scenario(scores)) for scores in search.sets]
    table = {key: {"best": value, "others": [each[key] for each in values]} for key, value in leaves(best).items()}
    return {key: row for key, row in table.items() if any(other != row["best"] for other in row["others"])}


def fit(problem: Problem, title: str, seed: int, rounds: int, store: Store, workers: Workers) -> Twin:
    matching = Matching(problem, seed, store, workers)
    with one_thread():
        search = matching.search(rounds)
        simulated = matching.check(search.best)

    best = problem.scenario(search.best)
    plausible = plausible_values(problem, search)
    heading = {"description": f"A twin of {title}", "seed": seed}
    scenario = heading | {key: value for key, value in best.items() if key not in heading} | {"plausible": plausible}
    statistics = _statistics_table(problem, simulated)
    parameters = problem.free.table(search.best, search.sets)
    notes = [
        *problem.notes(),
        f"The twin's figures are over {len(simulated)} fresh replicates.",
        *matching.notes_on_misses(simulated),
        _loose_note(parameters),
        f"It also holds {len(search.sets)} other fits. To draw one for each replicate, set worlds to plausible.",
    ]
    sets = pd.DataFrame(map(problem.free.values, search.sets))
    return Twin(scenario, statistics, parameters, sets, notes)


def _published_problem(source: ScenarioLike) -> PublishedProblem:
    scenario = load_scenario(source)
    if not scenario.published:
        raise InputError("This scenario has no `published` figures to fit. Add some, or give a crowd's data instead.")
    if scenario.worlds == "untuned":
        raise InputError("A fit to published figures starts from the fitted world. Remove `worlds: untuned`.")
    return PublishedProblem(scenario, build_scenario(source, {"worlds": "plausible"}).plausible)


@contextmanager
def _store_beside(out: str | Path | None) -> Iterator[Store]:
    """Keep simulations in a folder beside the file until that is written, so that the same command resumes."""
    if not out or (Path(out).exists() and not Path(out).is_file()):
        yield Store()
        return
    folder = Path(f"{out}.unfinished")
    yield open_store(folder, "twin")
    shutil.rmtree(folder / "runs", ignore_errors=True)
    (folder / MANIFEST).unlink()
    with suppress(OSError):
        folder.rmdir()


@claims_out
@lists_keywords
def twin(
    source: Source | ScenarioLike,
    out: str | Path | None = None,
    *,
    as_of: AsOf | None = None,
    shows_crowd: bool = False,
    seed: int = 1,
    overwrite: bool = False,
    rounds: int = ROUNDS,
    workers: int | None = 1,
    scheduler: str | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Twin:
    """Fit an ordinary scenario to a real crowd or to published figures, and find what else the evidence allows.

    A poll is matched on the Brier scores of its mean and of its average member, on the base rate, and on its bias,
    extremeness, disagreement and calibration. A market is matched on its Brier score. Timed data is matched on its
    `facts` too, and on how often people update and prices move, and is scaled down if it is large. A fit takes
    hundreds of simulations.

    Parameters
    ----------
    source : path, str, DataFrame, Tournament, Result or Scenario
        Anything that `read` takes, with a poll or a market's prices over time, and at least 10 resolved questions.
        Or a scenario with `published` figures.
    out : path, optional
        A file to write the scenario to, as YAML. Simulations wait beside it until then, so the same call resumes.
    as_of : str, date or timedelta, optional
        Match one day a question, as for `compare`. By default, three days spread over its life.
    shows_crowd : bool
        Whether the poll's members saw each other's forecasts, which the data cannot tell.
    seed : int
        The seed of the simulations, and of the scenario.
    overwrite : bool
        Replace that file if it exists.
    rounds : int
        Rounds of the search. Each runs five simulations for every parameter.
    workers : int or None
        Processes to share the simulations among, with the same results. None is every core. With any but 1, a script
        must call this under ``if __name__ == "__main__":``.
    scheduler : str, optional
        The address of a Dask scheduler to use instead.

    Returns
    -------
    Twin

    Examples
    --------
    >>> import simulator
    >>> crowd, _ = simulator.simulate({"questions": {"count": 12, "one_shot": True}, "arms": {"poll": {"size": 5}}})
    >>> twin = simulator.twin(crowd, rounds=0)  # no search, to be quick
    >>> twin.heading()
    'A twin of data: the evidence pins down 0 of 14 parameters'
    >>> twin.scenario["questions"]["count"]
    12
    """
    options = ReadOptions(**reading)
    check_whole("rounds", rounds, least=0)
    check_whole("seed", seed, least=0)
    pool = Workers(workers, scheduler)
    if out:
        check_file(Path(out), overwrite, data_files(source, options))
    pool.prepare()
    problem: Problem
    if is_scenario(source):
        if as_of or shows_crowd or options.given():
            raise InputError("A scenario is fitted as it stands. Leave out the options that are for a crowd's data.")
        title = Path(source).stem if isinstance(source, str | Path) else "published figures"
        problem = _published_problem(source)
    else:
        data = open_source(source, options)
        title = data.title
        problem = CrowdProblem(data.tournament, as_of_text(as_of) or data.settings.get("as_of"), shows_crowd)
    with _store_beside(out) as store:
        result = fit(problem, title, seed, rounds, store, pool)
        if out:
            write_text(Path(out), f"{dump(result.scenario)}\n{_as_comments(result)}")
    return result
