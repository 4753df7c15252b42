"""`twin`: a scenario fitted to a real crowd by the method of simulated moments."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simulator.claims import claims_out
from simulator.data.tournament import Tournament
from simulator.display import Displayed
from simulator.errors import InputError
from simulator.evaluation.settings import AsOf, as_of_text
from simulator.io.options import DateOrder, Names, ReadOptions, Scale, Table
from simulator.io.readers import Format
from simulator.io.sources import Source, open_source
from simulator.output import check_file, write_text
from simulator.spelling import option
from simulator.studies.inputs import data_files
from simulator.studies.twin.matching import Matching
from simulator.studies.twin.shape import Shape, questions_used, shape_of
from simulator.studies.twin.statistics import Statistics
from simulator.yaml_text import dump

ROUNDS = 4


@dataclass(eq=False, repr=False)
class Twin(Displayed):
    """A scenario fitted to a real crowd, and how well it matches.

    Attributes
    ----------
    scenario : dict
        An ordinary scenario, for `run` or `simulate`.
    statistics : DataFrame
        Each `statistic`: its `real` value, its mean (`twin`) and standard deviation (`twin_sd`) over fresh
        replicates, and whether it was `fitted` to. Brier scores here run from 0 to 1.
    parameters : DataFrame
        Each `parameter`: its `value`, a rough 95% range from `low` to `high`, and whether the data has it
        `pinned_down`.
    notes : list of str
        How the data was read, and what the twin leaves out.

    See Also
    --------
    twin : Makes one, and has an example.
    """

    scenario: dict[str, Any]
    statistics: pd.DataFrame
    parameters: pd.DataFrame
    notes: list[str]

    def heading(self) -> str:
        pinned = self.parameters["pinned_down"]
        return f"{self.scenario['description']}: the data pins down {pinned.sum()} of {len(pinned)} parameters"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The real crowd's statistics beside the twin's."""
        return self.statistics

    def caveats(self) -> list[str]:
        return self.notes


def _statistics_table(real: dict[str, float], simulated: pd.DataFrame, fitted: list[str]) -> pd.DataFrame:
    table = pd.DataFrame({"real": real, "twin": simulated.mean(), "twin_sd": simulated.std()}).loc[list(real)]
    table["fitted"] = table.index.isin(fitted)
    return table.rename_axis("statistic").reset_index()


def _loose_note(parameters: pd.DataFrame) -> str:
    loose = parameters["parameter"][~parameters["pinned_down"]]
    return f"The data cannot pin down: {', '.join(loose) or 'nothing'}. Those rest largely on their starting values."


def _shape_notes(tournament: Tournament, real: Shape, scaled: Shape) -> list[str]:
    notes = []
    if real.describe() == scaled.describe():
        notes.append("Counts, coverage, rounding and durations are copied from the data where it has them.")
    else:
        notes.append(
            f"The twin is scaled from {real.describe()} to {scaled.describe()}. "
            "A question keeps about its number of forecasters and of updates."
        )
    if real.timed_market:
        venue = "a market scoring rule, as the data shows no order book" if real.market_maker else "an order book"
        notes.append(f"The twin's market is {venue}.")
    if not tournament.polls and tournament.orders.empty:
        notes.append(f"Prices do not say who traded, so the twin's {scaled.people} traders are an assumption.")
    if len(tournament.polls) > 1 or len(tournament.markets) > 1:
        choice = option("where", "arm=NAME")
        notes.append(f"Only the first poll and the first market have a twin. Choose others with {choice}.")
    return notes


def _fit(tournament: Tournament, as_of: str | None, title: str, seed: int, rounds: int, shows_crowd: bool) -> Twin:
    if tournament.numeric.any():
        raise InputError(
            f"A twin is fitted to questions with options. Leave out the rest: {option('where', 'numeric=no')}."
        )
    statistics = Statistics(tournament, None, as_of)
    used = questions_used(statistics)
    real = statistics.measure()
    real_shape = shape_of(statistics, used, real, shows_crowd)
    matching = Matching(real_shape.scaled(), real, as_of, seed)

    scores, jacobian = matching.search(rounds)
    uncertainty = np.hypot(matching.tolerance, statistics.sampling_errors(matching.names, used))
    parameters = matching.free.table(scores, jacobian * (matching.tolerance / uncertainty)[:, None])
    scenario = {"description": f"A twin of {title}", "seed": seed} | matching.scenario(scores)

    # The twin is judged on draws that the fit never saw.
    simulated = matching.replicates(scenario, "Checking")
    notes = [
        *tournament.notes,
        f"Brier scores run from 0 to 1. The twin's figures are over {len(simulated)} fresh replicates.",
        *_shape_notes(tournament, real_shape, matching.shape),
        _loose_note(parameters),
    ]
    return Twin(scenario, _statistics_table(real, simulated, matching.names), parameters, notes)


@claims_out
def twin(
    source: Source,
    out: str | Path | None = None,
    *,
    as_of: AsOf | None = None,
    shows_crowd: bool = False,
    seed: int = 1,
    overwrite: bool = False,
    rounds: int = ROUNDS,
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
) -> Twin:
    """Fit an ordinary scenario to a real crowd, so that simulations of it match the crowd's statistics.

    Timed data is matched on its `facts` too, and is scaled down if it is large. Each round runs a simulation for every
    parameter, so a fit can take minutes.

    Parameters
    ----------
    source : path, str, DataFrame, Tournament or Result
        Anything that `read` takes, with a poll or a market's prices over time, and at least 10 resolved questions.
    out : path, optional
        A file to write the scenario to, as YAML.
    as_of : str, date or timedelta, optional
        Match one day a question, as for `compare`. By default, three days spread over its life.
    shows_crowd : bool
        Whether the poll's members saw each other's forecasts, which the data cannot tell.
    seed : int
        The seed of the simulations, and of the scenario.
    overwrite : bool
        Replace that file if it exists.
    rounds : int
        The most rounds of the search.
    questions, prices, orders, forecasters, extra, columns, where : optional
        As for `read`.
    scale, dates, forecast_columns, sheet, keep_far_dates, format : optional
        As for `read`.

    Returns
    -------
    Twin

    Examples
    --------
    >>> import simulator
    >>> crowd, _ = simulator.simulate({"questions": {"count": 12, "one_shot": True}, "arms": {"poll": {"size": 5}}})
    >>> twin = simulator.twin(crowd, rounds=0)  # no search, to be quick
    >>> twin.heading()
    'A twin of data: the data pins down 0 of 13 parameters'
    >>> twin.scenario["questions"]["count"]
    12
    """
    options = ReadOptions.among(locals())
    if out:
        check_file(Path(out), overwrite, data_files(source, options))
    data = open_source(source, options)
    moment = as_of_text(as_of) or data.settings.get("as_of")
    with threadpool_limits(1):
        result = _fit(data.tournament, moment, data.title, seed, rounds, shows_crowd)
    if out:
        write_text(Path(out), f"# {_loose_note(result.parameters)}\n{dump(result.scenario)}")
    return result
