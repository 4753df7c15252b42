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
from simulator.errors import InputError
from simulator.evaluation.settings import AsOf, as_of_text
from simulator.io.options import DateOrder, Names, ReadOptions, Scale, Table
from simulator.io.sources import Source, open_source
from simulator.model.tournament import simulate
from simulator.output import check_file, write_text
from simulator.progress import track
from simulator.scenario.loading import load_scenario
from simulator.scoring.splits import holdout
from simulator.studies.inputs import data_files
from simulator.studies.twin.moments import TOLERANCES, Crowd
from simulator.studies.twin.shape import Shape
from simulator.yaml_text import dump

ROUNDS, PROBE, LONGEST_STEP = 7, 0.3, 1.5
# A parameter is not pinned down if the data leaves more than this share of the prior's spread.
LOOSE = 0.6


class Parameter(NamedTuple):
    """The search moves a standard normal score z; the value is `link(centre + spread * z)`."""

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


@dataclass(eq=False)
class Twin:
    scenario: dict[str, Any]
    statistics: pd.DataFrame
    parameters: pd.DataFrame
    notes: list[str]


def _solve(residuals: Callable[[Array], Array], count: int, rounds: int) -> tuple[Array, Array]:
    """Gauss-Newton with a unit normal prior. Returns the scores and the residuals' Jacobian."""
    z, jacobian = np.zeros(count), np.zeros((0, count))
    current = residuals(z)
    for _ in track(range(rounds), "Fitting rounds"):
        jacobian = np.column_stack(
            [(residuals(z + PROBE * unit) - current) / PROBE for unit in track(np.eye(count), "Simulations")]
        )
        tries = []
        for damping in (0, 10, 100):
            step = -np.linalg.solve(jacobian.T @ jacobian + (1 + damping) * np.eye(count), jacobian.T @ current + z)
            candidate = z + step * min(1, LONGEST_STEP / max(abs(step).max(), 1e-9))
            found = residuals(candidate)
            tries.append((found @ found + candidate @ candidate, damping, candidate, found))
        cost, _, candidate, found = min(tries)
        gain = current @ current + z @ z - cost
        if gain > 0:
            z, current = candidate, found
        if gain < 0.5:
            break
    return z, jacobian


def _sampling_errors(crowd: Crowd, names: list[str]) -> Array:
    """A random half of the questions varies about the whole as the whole varies about the truth."""
    halves = [crowd.moments(holdout(crowd.panel.rows.group, 0.5, seed)) for seed in range(30)]
    return np.nan_to_num(pd.DataFrame(halves)[names].std().to_numpy())


def _simulated(scenario: dict[str, Any], replicate: int, as_of: str | None) -> dict[str, float]:
    tournament, truth = simulate(scenario, replicate)
    return Crowd(tournament, truth, as_of).moments() if tournament.polls else {}


def _fit(tournament: Tournament, as_of: str | None, title: str, seed: int, rounds: int) -> Twin:
    crowd = Crowd(tournament, None, as_of)
    if len(crowd.panel.questions) < 10 or crowd.panel.sizes.mean() < 2:
        raise InputError("A twin needs 10 resolved questions or more, with 2 forecasters each on average.")
    real, shape = crowd.moments(), Shape(tournament, crowd)
    names = [name for name in TOLERANCES if np.isfinite(real.get(name, np.nan))]
    free = {name: parameter for name, parameter in PARAMETERS.items() if parameter.needs in (None, *names)}
    target, tolerance = np.array([[real[name], TOLERANCES[name]] for name in names]).T
    horizon = as_of if shape.timed and as_of and not as_of[:4].isdigit() else None

    def values(z: Array) -> dict[str, float]:
        return {name: parameter.at(score) for (name, parameter), score in zip(free.items(), z, strict=True)}

    def residuals(z: Array) -> Array:
        found = _simulated(shape.scenario(values(z), for_fitting=True) | {"seed": seed + 1}, 1, horizon)
        return np.nan_to_num((np.array([found.get(name, np.nan) for name in names]) - target) / tolerance)

    z, jacobian = _solve(residuals, len(free), rounds)
    information = jacobian * (tolerance / np.hypot(tolerance, _sampling_errors(crowd, names)))[:, None]
    spread = np.sqrt(np.diag(np.linalg.inv(information.T @ information + np.eye(len(z)))))
    bounds = {"value": values(z), "low": values(z - 2 * spread), "high": values(z + 2 * spread)}
    parameters = pd.DataFrame(bounds).assign(pinned_down=spread < LOOSE).rename_axis("parameter").reset_index()

    scenario = {"description": f"A twin of {title}", "seed": seed} | shape.scenario(values(z))
    # The twin is judged at its real size, on draws that the fit never saw.
    replicates = int(np.clip(400_000 / load_scenario(scenario).rough_visits(), 5, 40))
    twins = pd.DataFrame(
        [_simulated(scenario, number, horizon) for number in track(range(1, replicates + 1), "Checking")]
    )
    columns = {"real": real, "twin": twins.mean(), "twin_sd": twins.std()}
    statistics = pd.DataFrame(columns).loc[list(real)].assign(fitted=lambda table: table.index.isin(names))
    loose = parameters["parameter"][~parameters["pinned_down"]]
    notes = [
        f"Brier scores run from 0 to 1. The twin's figures are over {replicates} fresh replicates at the real size.",
        "Counts of people and questions, coverage, rounding and durations are copied from the data, not fitted.",
        f"The data cannot pin down: {', '.join(loose) or 'nothing'}. Those stay near their starting values.",
    ]
    if len(tournament.polls) > 1 or len(tournament.markets) > 1:
        notes.append("Only the first poll and the first market have a twin. Choose others with --where arm=NAME.")
    return Twin(scenario, statistics.rename_axis("statistic").reset_index(), parameters, [*tournament.notes, *notes])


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
    format: Any = None,
) -> Twin:
    """Fit an ordinary scenario to a data set. With `out`, write it as YAML."""
    options = ReadOptions.among(locals())
    if out:
        check_file(Path(out), overwrite, data_files(source, options))
    data = open_source(source, options)
    tournament = data.tournament
    if not tournament.polls:
        raise InputError("A twin needs a poll's forecasts; prices alone do not describe a crowd.")
    with threadpool_limits(1):
        result = _fit(tournament, as_of_text(as_of) or data.settings.get("as_of"), data.title, seed, rounds)
    if out:
        write_text(Path(out), f"# {result.notes[len(tournament.notes) + 2]}\n{dump(result.scenario)}")
    return result
