"""`twin`: a scenario fitted to a real crowd by the method of simulated moments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.display import Displayed
from simulator.errors import InputError
from simulator.evaluation.settings import AsOf, as_of_text
from simulator.io.options import DateOrder, Names, ReadOptions, Scale, Table
from simulator.io.readers import Format
from simulator.io.sources import Source, open_source
from simulator.model.tournament import simulate
from simulator.output import check_file, write_text
from simulator.progress import track
from simulator.scenario.loading import load_scenario
from simulator.scoring.splits import holdout
from simulator.spelling import option
from simulator.studies.inputs import data_files
from simulator.studies.twin.moments import TOLERANCES, Crowd
from simulator.studies.twin.search import gauss_newton
from simulator.studies.twin.shape import Shape
from simulator.yaml_text import dump

ROUNDS = 7
# A parameter is not pinned down if the data leaves more than this share of the prior's spread.
LOOSE = 0.6


class Parameter(NamedTuple):
    """The search moves a standard normal score z; the value is `link(centre + spread * z)`.

    `needs` names a statistic without which the parameter is left out.
    """

    link: Callable[[Any], Any]
    centre: float
    spread: float
    needs: str | None = None

    def at(self, z: float) -> float:
        return float(self.link(self.centre + self.spread * np.clip(z, -3.5, 3.5)))


PARAMETERS = {
    "skill": Parameter(expit, 0, 1),
    "skill concentration": Parameter(np.exp, np.log(5), 0.8),
    "calibration": Parameter(np.exp, 0, 0.5),
    "calibration spread": Parameter(np.exp, np.log(0.3), 0.5),
    "bias": Parameter(float, 0, 0.6),
    "bias spread": Parameter(np.exp, np.log(0.3), 0.7),
    "noise": Parameter(np.exp, 0, 0.6),
    "noise spread": Parameter(np.exp, np.log(0.3), 0.5),
    "lure": Parameter(np.exp, np.log(0.4), 0.7),
    "remainder": Parameter(expit, -1.2, 1.2),
    "overlap": Parameter(np.exp, -0.2, 0.5),
    "base rate": Parameter(expit, 0, 1),
    "prior width": Parameter(np.exp, 0, 0.6),
    "activity": Parameter(np.exp, 0.5, 1.2, "forecasts per person and question"),
    "early": Parameter(expit, logit(0.7), 1, "gain from early to late"),
    "conformity": Parameter(expit, 0.8, 1, "Brier of the market"),
}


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


def _sampling_errors(crowd: Crowd, names: list[str]) -> Array:
    """A random half of the questions varies about the whole as the whole varies about the truth."""
    halves = [crowd.moments(holdout(crowd.panel.rows.group, 0.5, seed)) for seed in range(30)]
    return np.nan_to_num(pd.DataFrame(halves)[names].std().to_numpy())


def _simulated(scenario: dict[str, Any], replicate: int, as_of: str | None) -> dict[str, float]:
    tournament, truth = simulate(scenario, replicate)
    return Crowd(tournament, truth, as_of).moments() if tournament.polls else {}


def _values(free: dict[str, Parameter], scores: Array) -> dict[str, float]:
    return {name: parameter.at(score) for (name, parameter), score in zip(free.items(), scores, strict=True)}


def _parameter_table(free: dict[str, Parameter], scores: Array, jacobian: Array) -> pd.DataFrame:
    """The Jacobian must be in units of each statistic's uncertainty."""
    precision = jacobian.T @ jacobian + np.eye(len(scores))
    spread = np.sqrt(np.diag(np.linalg.inv(precision)))
    columns = {
        "value": _values(free, scores),
        "low": _values(free, scores - 2 * spread),
        "high": _values(free, scores + 2 * spread),
    }
    table = pd.DataFrame(columns).assign(pinned_down=spread < LOOSE)
    return table.rename_axis("parameter").reset_index()


def _statistics_table(real: dict[str, float], simulated: pd.DataFrame, fitted: list[str]) -> pd.DataFrame:
    table = pd.DataFrame({"real": real, "twin": simulated.mean(), "twin_sd": simulated.std()}).loc[list(real)]
    table["fitted"] = table.index.isin(fitted)
    return table.rename_axis("statistic").reset_index()


def _loose_note(parameters: pd.DataFrame) -> str:
    loose = parameters["parameter"][~parameters["pinned_down"]]
    return f"The data cannot pin down: {', '.join(loose) or 'nothing'}. Those stay near their starting values."


def _notes(tournament: Tournament, parameters: pd.DataFrame, replicates: int) -> list[str]:
    notes = [
        *tournament.notes,
        f"Brier scores run from 0 to 1. The twin's figures are over {replicates} fresh replicates at the real size.",
        "Counts of people and questions, coverage, rounding and durations are copied from the data, not fitted.",
        _loose_note(parameters),
    ]
    if len(tournament.polls) > 1 or len(tournament.markets) > 1:
        choice = option("where", "arm=NAME")
        notes.append(f"Only the first poll and the first market have a twin. Choose others with {choice}.")
    return notes


def _fit(tournament: Tournament, as_of: str | None, title: str, seed: int, rounds: int) -> Twin:
    crowd = Crowd(tournament, None, as_of)
    if len(crowd.panel.questions) < 10 or crowd.panel.sizes.mean() < 2:
        raise InputError("A twin needs 10 resolved questions or more, with 2 forecasters each on average.")
    real = crowd.moments()
    shape = Shape(tournament, crowd)
    names = [name for name in TOLERANCES if np.isfinite(real.get(name, np.nan))]
    free = {name: parameter for name, parameter in PARAMETERS.items() if parameter.needs in (None, *names)}
    target = np.array([real[name] for name in names])
    tolerance = np.array([TOLERANCES[name] for name in names])
    # A date means nothing in a simulation, but days before the close do.
    is_date = as_of is not None and as_of[:4].isdigit()
    horizon = as_of if shape.timed and not is_date else None

    def residuals(scores: Array) -> Array:
        stand_in = shape.scenario(_values(free, scores), for_fitting=True) | {"seed": seed + 1}
        moments = _simulated(stand_in, 1, horizon)
        found = np.array([moments.get(name, np.nan) for name in names])
        return np.nan_to_num((found - target) / tolerance)

    scores, jacobian = gauss_newton(residuals, len(free), rounds)
    uncertainty = np.hypot(tolerance, _sampling_errors(crowd, names))
    parameters = _parameter_table(free, scores, jacobian * (tolerance / uncertainty)[:, None])
    scenario = {"description": f"A twin of {title}", "seed": seed} | shape.scenario(_values(free, scores))

    # The twin is judged at its real size, on draws that the fit never saw.
    replicates = int(np.clip(400_000 / load_scenario(scenario).rough_visits(), 5, 40))
    simulated = [_simulated(scenario, number, horizon) for number in track(range(1, replicates + 1), "Checking")]
    statistics = _statistics_table(real, pd.DataFrame(simulated), names)
    return Twin(scenario, statistics, parameters, _notes(tournament, parameters, replicates))


def twin(
    source: Source,
    out: str | Path | None = None,
    *,
    as_of: AsOf | None = None,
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

    Each round runs a simulation for every parameter, so a fit can take minutes.

    Parameters
    ----------
    source : path, str, DataFrame, Tournament or Result
        Anything that `read` takes, with a poll and at least 10 resolved questions.
    out : path, optional
        A file to write the scenario to, as YAML.
    as_of : str, date or timedelta, optional
        Match one day a question, as for `compare`. By default, three days spread over its life.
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
    tournament = data.tournament
    if not tournament.polls:
        raise InputError("A twin needs a poll's forecasts; prices alone do not describe a crowd.")
    moment = as_of_text(as_of) or data.settings.get("as_of")
    with threadpool_limits(1):
        result = _fit(tournament, moment, data.title, seed, rounds)
    if out:
        write_text(Path(out), f"# {_loose_note(result.parameters)}\n{dump(result.scenario)}")
    return result
