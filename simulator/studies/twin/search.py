"""The search for the parameters that fit some evidence, and for others that it cannot rule out.

Simulations are slow and noisy, so SciPy's least squares works on an emulator: a regression of the simulated figures
on the parameters. Each round simulates the sets found so far, so that the emulator improves where they lie. The sets
come from randomised maximum likelihood (Oliver, He and Reynolds 1996): each is the best fit to its own draw of the
evidence's errors, under its own draw from the prior.

A parameter is known here by its score, whose prior is the standard normal. Parameters that trade off can each be loose
while their combination is pinned down.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.optimize import least_squares
from scipy.special import expit, logit

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError
from simulator._utils.progress import track
from simulator.model.scenario.schema import Scenario
from simulator.model.scenario.worlds import Design
from simulator.runs.store import Inputs, Runs, Store, Task
from simulator.runs.workers import Workers

# A round simulates this many sets for each parameter. So many of them share a replicate, and with it their luck.
SETS_A_PARAMETER = 5
SETS_A_REPLICATE = 4
SETS_DRAWN = 120
FEWEST_SETS = 100
# The evidence rules out a set that misses a figure by this many standard errors more than the best fit does.
RULED_OUT = 3
FURTHEST_SCORE = 3.5
# A parameter is not pinned down if the evidence leaves more than this share of the prior's spread.
LOOSE = 0.6

# The spread of the first round's scores, and the noise that is added to those of later rounds.
_FIRST_SPREAD = 0.7
_JITTER = 0.15
# A round counts this much beside the next, whose sets are nearer to the evidence.
_MEMORY = 0.8
# Curvature is taken to be this small beside slopes, until the simulations show otherwise.
_CURVATURE = 0.1
# A step costs this much beside a departure from the prior. A free one would chase the emulator's own errors.
_DAMPING = 1.0
_PENALTIES = np.logspace(-3, 3, 13)

# Simulates one replicate of a scenario, and gives its figures by name.
Measure = Callable[[Scenario, int], dict[str, float]]


@dataclass(frozen=True)
class Evidence:
    """The real figures. `sides` is 1 for a figure that is a lower bound, -1 for an upper bound, and otherwise 0.

    `errors` has rows of draws of their sampling error, beyond the `tolerances`.
    """

    values: Array
    tolerances: Array
    sides: Array
    errors: Array

    @property
    def standard_errors(self) -> Array:
        """Each figure's standard error, in tolerances. The tolerance itself counts as one."""
        return np.sqrt(1 + np.mean(self.errors**2, axis=0) / self.tolerances**2)

    def misses(self, figures: Array) -> Array:
        """How far each figure is off, in tolerances. A figure on the right side of its bound misses by nothing."""
        gaps = (figures - self.values) / self.tolerances
        return np.where(self.sides * gaps > 0, 0, gaps)

    def draw_errors(self, count: int, dice: np.random.Generator) -> Array:
        """Draw normal errors of the figures, correlated as `errors` are."""
        of_sampling = dice.normal(size=(count, len(self.errors))) @ self.errors / np.sqrt(len(self.errors))
        return of_sampling + self.tolerances * dice.normal(size=of_sampling.shape)


class Simulated(NamedTuple):
    """One round's `scores` and `figures`, by replicate and then by set."""

    scores: Array
    figures: Array


class Emulator:
    """The mean figures at any scores, as a quadratic."""

    def __init__(self, rounds: list[Simulated]) -> None:
        from sklearn.linear_model import RidgeCV  # Every worker would otherwise spend a second on loading it.

        self._centre = rounds[-1].scores.mean(axis=(0, 1))
        self._pairs = np.triu_indices(len(self._centre))
        terms = self._terms(np.concatenate([each.scores for each in rounds]))
        figures = np.concatenate([each.figures for each in rounds])
        ages = np.arange(len(rounds))[::-1]
        weights = np.repeat(_MEMORY**ages, [len(each.scores) for each in rounds])

        def within_replicates(values: Array) -> Array:
            """Contrasts among one replicate's sets are free of its luck. Cross-validation needs them independent."""
            contrasts = helmert(SETS_A_REPLICATE) @ values
            return np.concatenate(contrasts * np.sqrt(weights)[:, None, None])

        regression = RidgeCV(_PENALTIES, fit_intercept=False, alpha_per_target=True)
        regression.fit(within_replicates(terms), within_replicates(figures))
        self._coefficients = regression.coef_.reshape(figures.shape[-1], -1)
        self._levels = np.average((figures - terms @ self._coefficients.T).mean(axis=1), axis=0, weights=weights)

        count = len(self._centre)
        self._slopes = self._coefficients[:, :count]
        upper = np.zeros((len(self._slopes), count, count))
        upper[:, *self._pairs] = _CURVATURE * self._coefficients[:, count:]
        self._hessians = upper + upper.transpose(0, 2, 1)

    def _terms(self, scores: Array) -> Array:
        offsets = scores - self._centre
        first, second = self._pairs
        return np.concatenate([offsets, _CURVATURE * offsets[..., first] * offsets[..., second]], axis=-1)

    def figures(self, scores: Array) -> Array:
        return self._levels + self._terms(scores) @ self._coefficients.T

    def jacobian(self, scores: Array) -> Array:
        return self._slopes + self._hessians @ (scores - self._centre)

    def pass_through(self, scores: Array, figures: Array) -> None:
        """Shift the levels, so as to give these figures at these scores. Where one is NaN, its level stays."""
        self._levels += np.nan_to_num(figures - self.figures(scores))


def _best_fit(emulator: Emulator, evidence: Evidence, start: Array, prior_mean: Array, error: Array | float) -> Array:
    identity = np.eye(len(start))

    def residuals(scores: Array) -> Array:
        misses = evidence.misses(emulator.figures(scores) + error)
        return np.concatenate([misses, scores - prior_mean, _DAMPING * (scores - start)])

    def jacobian(scores: Array) -> Array:
        counts = evidence.misses(emulator.figures(scores) + error) != 0
        of_misses = emulator.jacobian(scores) * (counts / evidence.tolerances)[:, None]
        return np.vstack([of_misses, identity, _DAMPING * identity])

    found = least_squares(residuals, start, jacobian, method="lm", x_scale=1.0, ftol=1e-4)
    return found.x.clip(-FURTHEST_SCORE, FURTHEST_SCORE)


def _filled(figures: Array) -> Array:
    """A figure that a simulation could not give counts as the round's mean."""
    is_known = np.isfinite(figures)
    means = np.where(is_known, figures, 0).sum(axis=(0, 1)) / np.maximum(is_known.sum(axis=(0, 1)), 1)
    return np.where(is_known, figures, means)


class Search:
    """One search. `best` has the scores that fit best, and `sets` a row for each other set that the evidence allows."""

    def __init__(self, evidence: Evidence, parameters: int, seed: int) -> None:
        self.evidence = evidence
        self._dice = np.random.default_rng(seed)
        self._prior_means = self._dice.normal(size=(SETS_DRAWN, parameters))
        self._errors = evidence.draw_errors(SETS_DRAWN, self._dice)
        self._rounds: list[Simulated] = []
        self.best = np.zeros(parameters)
        self.sets = self._prior_means.clip(-FURTHEST_SCORE, FURTHEST_SCORE)

    def _next_scores(self) -> Array:
        parameters = len(self.best)
        replicates = -(-SETS_A_PARAMETER * parameters // SETS_A_REPLICATE)
        noise = self._dice.normal(size=(replicates, SETS_A_REPLICATE, parameters))
        if not self._rounds:
            return _FIRST_SPREAD * noise
        chosen = np.resize(self._dice.permutation(len(self.sets)), noise.shape[:2])
        scores = self.sets[chosen]
        # One set of each replicate stays by the best fit, which the others surround only from afar.
        scores[:, 0] = self.best
        return scores + _JITTER * noise

    def _refit(self, emulator: Emulator) -> None:
        evidence = self.evidence
        self.best = _best_fit(emulator, evidence, self.best, np.zeros(len(self.best)), 0)
        draws = zip(self.sets, self._prior_means, self._errors, strict=True)
        self.sets = np.array([_best_fit(emulator, evidence, *draw) for draw in draws])

    def _drop_ruled_out(self, emulator: Emulator) -> None:
        evidence = self.evidence
        sets = self.sets
        further = abs(evidence.misses(emulator.figures(sets))) - abs(evidence.misses(emulator.figures(self.best)))
        implausibility = (further / evidence.standard_errors).max(axis=1)
        self.sets = sets[implausibility <= max(RULED_OUT, np.sort(implausibility)[FEWEST_SETS - 1])]

    def run(self, rounds: int, explore: Callable[[Array], Array], settle: Callable[[Array], Array]) -> None:
        """`explore` simulates a round's scores. `settle` gives the mean figures at one set, over many replicates."""
        for _ in track(range(rounds), "Fitting rounds"):
            scores = self._next_scores()
            self._rounds.append(Simulated(scores, _filled(explore(scores))))
            emulator = Emulator(self._rounds)
            self._refit(emulator)
        if rounds:
            self._finish(emulator, settle)

    def _misfit(self, scores: Array, figures: Array) -> float:
        """What the search minimises: the squares of the misses, and of the departures from the prior."""
        return float(np.nansum(self.evidence.misses(figures) ** 2) + scores @ scores)

    def _finish(self, emulator: Emulator, settle: Callable[[Array], Array]) -> None:
        """Correct the emulator by many replicates of the best fit, and fit once more.

        The rounds show how figures change with the parameters, but have too few replicates to fix their levels.
        """
        start = self.best
        at_the_start = settle(start)
        emulator.pass_through(start, at_the_start)
        self._refit(emulator)
        # No later round would correct a step that the emulator misjudged.
        if self._misfit(self.best, settle(self.best)) > self._misfit(start, at_the_start):
            self.best = start
        self._drop_ruled_out(emulator)


class Scale(NamedTuple):
    """The scale on which a prior is normal: the functions to it and back."""

    to: Callable[[Any], Any]
    back: Callable[[Any], Any]


PLAIN = Scale(float, float)
LOG = Scale(np.log, np.exp)
LOG_ODDS = Scale(logit, expit)


class Parameter(NamedTuple):
    """A prior: its median, and its standard deviation on its scale. The search moves a standard normal score."""

    scale: Scale
    median: float
    spread: float

    def at(self, score: float) -> float:
        return float(self.scale.back(self.scale.to(self.median) + self.spread * score))


def rounded(content: Any) -> Any:
    """Round every number in some nested content to four figures."""
    if isinstance(content, dict):
        return {name: rounded(value) for name, value in content.items()}
    if isinstance(content, list):
        return [rounded(value) for value in content]
    return float(f"{content:.4g}") if isinstance(content, float) else content


class FreeParameters:
    """The parameters that a twin fits, by name."""

    def __init__(self, parameters: dict[str, Parameter]) -> None:
        self._parameters = parameters
        self.names = list(parameters)

    def values(self, scores: Array) -> dict[str, float]:
        return {name: self._parameters[name].at(score) for name, score in zip(self.names, scores, strict=True)}

    def table(self, best: Array, sets: Array) -> pd.DataFrame:
        """Each one's best value, and its range over the plausible sets."""
        spread = sets.std(axis=0, ddof=1)
        columns = {
            "value": self.values(best),
            "low": self.values(best - 2 * spread),
            "high": self.values(best + 2 * spread),
        }
        table = pd.DataFrame(columns).assign(pinned_down=spread < LOOSE)
        return table.rename_axis("parameter").reset_index()


def _measure_each(tasks: list[Inputs], replicate: int) -> Iterator[pd.DataFrame]:
    for inputs in tasks:
        figures = inputs["measure"](Scenario(**inputs["scenario"]), replicate)
        yield pd.DataFrame(list(figures.items()), columns=["figure", "value"])


class Problem(ABC):
    """What a twin is fitted to. `fitted` names the figures of the `evidence`.

    The best fit is settled on `replicates` replicates, and then checked on as many others.
    """

    free: FreeParameters
    fitted: list[str]
    evidence: Evidence
    measure: Measure
    replicates: int
    # Every real figure, fitted or not.
    real: dict[str, float]

    @abstractmethod
    def scenario(self, scores: Array) -> Design:
        """The twin that has these scores."""

    def stand_in(self, scores: Array) -> Design:
        """A scenario that is quicker to simulate, and responds to the scores as the twin does."""
        return self.scenario(scores)

    @abstractmethod
    def notes(self) -> list[str]:
        """What a reader must know of how the twin was made."""


class Matching:
    """The simulations of one fit. Each stage has a seed of its own, so the twin is judged on draws that no fit saw."""

    def __init__(self, problem: Problem, seed: int, store: Store, workers: Workers) -> None:
        self.problem = problem
        self._seed = seed
        self._store = store
        self._workers = workers
        self._references = Scenario(**problem.scenario(np.zeros(len(problem.free.names)))).file_references()
        self._replicates_explored = 0

    def _simulated(self, designs: Sequence[Design], replicates: Sequence[int], seed: int) -> pd.DataFrame:
        """A row of figures for each design, from the replicate that goes with it."""
        tasks = []
        for row, (design, replicate) in enumerate(zip(designs, replicates, strict=True)):
            inputs = {"scenario": design | {"seed": seed}, "measure": self.problem.measure}
            tasks.append(Task(_measure_each, inputs, [replicate], {"row": row}))
        runs = Runs(tasks, self._store, self._references)
        failures = runs.compute(self._workers)
        if failures:
            raise InputError(f"A simulation of the twin failed: {failures[0].error}")
        figures = runs.table().pivot(index="row", columns="figure", values="value")
        return figures.reindex(range(len(tasks))).astype(float)

    def _explore(self, scores: Array) -> Array:
        count, sets, _ = scores.shape
        designs = [self.problem.stand_in(each) for each in np.concatenate(scores)]
        replicates = np.repeat(self._replicates_explored + 1 + np.arange(count), sets).tolist()
        self._replicates_explored += count
        found = self._simulated(designs, replicates, self._seed + 1)
        return found.reindex(columns=self.problem.fitted).to_numpy().reshape(count, sets, -1)

    def _replicates(self, scores: Array, seed: int) -> pd.DataFrame:
        count = self.problem.replicates
        return self._simulated([self.problem.scenario(scores)] * count, range(1, count + 1), seed)

    def _settle(self, scores: Array) -> Array:
        return self._replicates(scores, self._seed + 2).mean().reindex(self.problem.fitted).to_numpy()

    def search(self, rounds: int) -> Search:
        search = Search(self.problem.evidence, len(self.problem.free.names), self._seed)
        search.run(rounds, self._explore, self._settle)
        return search

    def notes_on_misses(self, simulated: pd.DataFrame) -> list[str]:
        """Which of the fitted figures the evidence would rule out, in these replicates of the twin."""
        evidence = self.problem.evidence
        means = simulated.mean().reindex(self.problem.fitted)
        misses = abs(evidence.misses(means.to_numpy())) / evidence.standard_errors
        missed = means.index[~(misses <= RULED_OUT)]
        return [f"The twin is far from the evidence on: {'; '.join(missed)}."] if len(missed) else []

    def check(self, scores: Array) -> pd.DataFrame:
        """Every figure, with a row for each of the twin's own first replicates."""
        return self._replicates(scores, self._seed)
