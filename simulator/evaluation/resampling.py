"""How scores would move with other people in the crowd, or other starting weights. New crowds get no refit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simulator.aggregators.contract import predict
from simulator.arrays import Array, ratio
from simulator.evaluation.cases import Cases
from simulator.evaluation.replay import Attempt, Replay
from simulator.progress import track
from simulator.scenario.methods import Settings
from simulator.scoring.layout import Layout

JACKKNIFE_GROUPS = 20
DAYS_A_QUESTION = 3


class Sample:
    """A few days a question stand in for all, on a common grid so that few snapshots are needed."""

    def __init__(self, cases: Cases, scored: Array) -> None:
        stride = max(1, scored.sum() // (DAYS_A_QUESTION * len(np.unique(cases.question[scored]))))
        self.chosen = scored & ((cases.day - cases.day[scored].max()) % stride == 0)
        question = cases.question[self.chosen]
        self.rows = cases.rows(np.flatnonzero(self.chosen))
        self.layout = Layout(cases.calendar.widths[question], cases.calendar.ordered[question])
        self.hit = cases.hit[self.rows]
        self.weights = cases.question_weights(scored)[question] / np.bincount(question)[question]
        self.group = np.unique(cases.calendar.group[question], return_inverse=True)[1]

    def by_group(self, forecast: Array) -> Array:
        """Each group's part of the mean Brier score."""
        return np.bincount(self.group, self.weights * self.layout.brier(forecast, self.hit)) / self.weights.sum()

    def means(self, forecast: Array) -> tuple[float, float]:
        right = self.layout.accuracy(forecast, self.hit)
        return self.by_group(forecast).sum(), float(np.average(right, weights=self.weights))


def _with_crowds(replay: Replay, attempts: list[Attempt], sample: Sample, crowds: Sequence[Array]) -> list[Array]:
    """Each attempt's forecasts on the sample under each crowd. A row that loses everyone keeps its forecast."""
    results = [np.tile(attempt.forecast[sample.rows], (len(crowds), 1)) for attempt in attempts]
    for number, snapshot, rows in replay.views(sample.chosen, "Resampling forecasters"):
        places = np.searchsorted(sample.rows, rows)
        for draw, copies in enumerate(track(crowds, "Crowds")):
            smaller, answered = snapshot.with_crowd(copies)
            for attempt, result in zip(attempts, results, strict=True):
                if answered.any() and not attempt.error:
                    with attempt.alone():
                        result[draw, places[answered]] = predict(attempt.fits[number], smaller)
    return results


def crowd_variances(replay: Replay, sample: Sample, seed: int) -> dict[str, dict[str, float]]:
    """The variance that the choice of people adds to each method's mean Brier score.

    It comes from a delete-a-group jackknife over people, or whole teams. The part that varies from
    question to question is reported as `overlap`, since a test paired by question counts it already.
    """
    timeline, attempts = replay.timeline, replay.working()
    unit = np.arange(len(timeline.names)) + len(timeline.team_names)
    unit[timeline.person[timeline.team >= 0]] = timeline.team[timeline.team >= 0]
    distinct, unit = np.unique(unit, return_inverse=True)
    count = min(JACKKNIFE_GROUPS, len(distinct))
    if count < 2:
        return {}
    part = (np.random.default_rng(seed).permutation(len(distinct)) % count)[unit]
    variances = {}
    crowds = [1 * (part != left_out) for left_out in range(count)]
    for attempt, forecasts in zip(attempts, _with_crowds(replay, attempts, sample, crowds), strict=True):
        shifts = np.array([sample.by_group(forecast) for forecast in forecasts])
        shifts -= shifts.mean(axis=0)
        total, groups = shifts.sum(axis=1), shifts.shape[1]
        scatter = shifts - np.outer(total, np.bincount(sample.group, sample.weights) / sample.weights.sum())
        overlap = (scatter**2).sum() * ratio(np.array(groups), np.array(groups - 1), 0)
        scale = (count - 1) / count
        variances[attempt.contender.label] = {
            "variance": scale * total @ total,
            "overlap": scale * overlap,
            "df": count - 1,
        }
    return variances


def _draws(
    procedure: str, attempt: Attempt, forecasts: Array, sample: Sample, scored: dict[str, float]
) -> pd.DataFrame:
    draws = np.array([sample.means(forecast) for forecast in forecasts])
    # The sampled days give the movement; all the days give the level.
    draws += np.array([scored["brier"], scored["accuracy"]]) - sample.means(attempt.forecast[sample.rows])
    about = {"aggregator": attempt.contender.label, "procedure": procedure, "draw": np.arange(len(draws))}
    return pd.DataFrame(about | {"brier": draws[:, 0], "accuracy": draws[:, 1]})


def summarise_draws(draws: pd.DataFrame) -> pd.DataFrame:
    """The mean, standard deviation and middle 95% of each method's draws."""
    methods = draws.groupby(["arm", "aggregator", "procedure"], sort=False)
    columns = {"draws": methods.size()}
    for name in ("brier", "accuracy"):
        values = methods[name]
        columns |= {f"{name}_mean": values.mean(), f"{name}_sd": values.std()}
        columns |= {f"{name}_low": values.quantile(0.025), f"{name}_high": values.quantile(0.975)}
    return pd.DataFrame(columns).reset_index()


def paper_uncertainty(
    replay: Replay, sample: Sample, scores: dict[str, dict[str, float]], settings: Settings, seed: int
) -> list[pd.DataFrame]:
    """The stages paper's procedures: resample forecasters, or retrain a network from other weights."""
    nets = [attempt for attempt in replay.working() if hasattr(attempt.fits[0], "retrained")]
    others = [attempt for attempt in replay.working() if attempt not in nets]
    resamples, initialisations, results = settings.bootstrap, settings.initialisations, []
    if resamples:
        people, rng = len(replay.timeline.names), np.random.default_rng(seed)
        crowds = [np.bincount(rng.integers(people, size=people), minlength=people) for _ in range(resamples)]
        drawn = _with_crowds(replay, others, sample, crowds)
        results += [("bootstrap", attempt, forecasts) for attempt, forecasts in zip(others, drawn, strict=True)]
    for attempt in nets if initialisations else ():
        runs = [
            fit.retrained(panel, initialisations) for fit, panel in zip(attempt.fits, replay.trainings, strict=True)
        ]
        forecasts = np.tile(attempt.forecast[sample.rows], (initialisations, 1))
        for number, snapshot, rows in replay.views(sample.chosen, "Scoring initialisations"):
            forecasts[:, np.searchsorted(sample.rows, rows)] = [predict(run, snapshot) for run in runs[number]]
        results.append(("initialisations", attempt, forecasts))
    return [_draws(*result, sample, scores[result[1].contender.label]) for result in results if not result[1].error]
