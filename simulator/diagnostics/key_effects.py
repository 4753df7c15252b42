"""What one key of a sweep does to regret, apart from the other keys.

In a grid or in cases, only settings that differ in that key alone are compared. In a sampled design, the other keys
are allowed for by regression.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.diagnostics.sweeps import corrected
from simulator.evaluation.differences import Estimate, mean_estimate
from simulator.formatting import as_setting

FEWEST_BINS = 3
MOST_BINS = 6
CELLS_IN_A_BIN = 8
HIGHEST_DEGREE = 3
_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True, eq=False)
class Curve:
    """Regret with a row for each level of one key, lowest first, and a column for each replicate.

    In a sampled design, the levels are the means of bins, and `misfit` is the covariance between their regrets that
    comes from which cells were drawn. More replicates do not reduce it.
    """

    regrets: pd.DataFrame
    misfit: Array | None = None
    misfit_df: float = np.inf

    def _estimate(self, weights: Array) -> Estimate:
        luck = mean_estimate(weights @ self.regrets.to_numpy())
        if self.misfit is None or self.is_flat:
            return luck
        misfit = float(weights @ self.misfit @ weights)
        if len(self.regrets.columns) < 2:
            return Estimate(luck.value, misfit, self.misfit_df)
        variance = luck.variance + misfit
        # Satterthwaite's degrees of freedom.
        spread = luck.variance**2 / luck.df + misfit**2 / self.misfit_df
        return Estimate(luck.value, variance, variance**2 / spread if spread else luck.df)

    def _only(self, level: float) -> Array:
        return (self.regrets.index == level).astype(float)

    def at(self, level: float) -> Estimate:
        return self._estimate(self._only(level))

    def gap(self, level: float, reference: float) -> Estimate:
        return self._estimate(self._only(level) - self._only(reference))

    @property
    def is_flat(self) -> bool:
        return bool(np.ptp(self.regrets.to_numpy(), axis=0).max() < _ROUNDING_ERROR)


def _combinations(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Number each combination of these keys' values."""
    return rows.groupby(keys, sort=False).ngroup() if keys else pd.Series(0, rows.index)


def moving_with(key: str, rows: pd.DataFrame, keys: list[str]) -> list[str]:
    """The key, and then those that change exactly when it does, such as several arms' sizes."""
    pattern = _combinations(rows, [key])
    return [key, *(other for other in keys if other != key and _combinations(rows, [other]).equals(pattern))]


def comparable(rows: pd.DataFrame, compared: list[str], keys: list[str]) -> pd.DataFrame:
    """The rows in which each level of the `compared` keys meets the same settings of the other `keys`.

    In a grid those are all. If the compared keys never change alone, the rows have only one level.
    """
    others = [key for key in keys if key not in compared]
    level = _combinations(rows, compared)
    background = _combinations(rows, others)
    levels_tried = level.groupby(background).agg(frozenset)
    most_levels = max(levels_tried, key=len)
    has_them_all = background.map(levels_tried.map(most_levels.issubset))
    return rows[has_them_all & level.isin(most_levels)].drop_duplicates([*compared, *others, "method", "replicate"])


def changes_alone(rows: pd.DataFrame, compared: list[str], keys: list[str]) -> bool:
    """Whether some two settings differ in nothing but the `compared` keys."""
    others = [key for key in keys if key not in compared]
    return _combinations(rows, keys).nunique() > _combinations(rows, others).nunique()


def matched_curve(rows: pd.DataFrame, key: str, keys: list[str]) -> Curve | None:
    """A key's curve in a grid or in cases; None if it never changes alone."""
    regrets = comparable(rows, [key], [*keys, "arm"]).pivot_table("regret", index=key, columns="replicate")
    return Curve(regrets) if len(regrets) > 1 else None


def _polynomials(values: pd.DataFrame, degree: int) -> Array:
    standard = ((values - values.mean()) / values.std()).fillna(0).to_numpy()
    powers = np.hstack([standard**power for power in range(1, degree + 1)])
    return powers - powers.mean(axis=0)


def _rank(matrix: Array) -> int:
    return int(np.linalg.matrix_rank(matrix, tol=_ROUNDING_ERROR))


def _fit_by_polynomials(others: pd.DataFrame, degree: int) -> tuple[Callable[[Array], Array], int]:
    """A function that gives the part of any columns that the other keys explain, and its number of parameters."""
    terms = np.column_stack([np.ones(len(others)), _polynomials(others, degree)])
    solver = np.linalg.pinv(terms, rtol=_ROUNDING_ERROR)
    return lambda columns: terms @ (solver @ columns), _rank(terms)


def _fit_by_groups(others: pd.DataFrame) -> tuple[Callable[[Array], Array], int]:
    """As `_fit_by_polynomials`, with a mean for each setting of the other keys."""
    group = _combinations(others, list(others)).to_numpy()
    return lambda columns: pd.DataFrame(columns).groupby(group).transform("mean").to_numpy(), group.max() + 1


def _bins(values: pd.Series) -> pd.DataFrame:
    """A row for each bin, named by its mean value, with the weights that average its cells."""
    count = min(max(len(values) // CELLS_IN_A_BIN, FEWEST_BINS), MOST_BINS)
    if values.nunique() > count:
        values = values.groupby((values.rank() - 0.5) * count // len(values)).transform("mean")
    members = pd.get_dummies(values, dtype=float)
    return (members / members.sum()).T


def _usable_cells(rows: pd.DataFrame, key: str, keys: list[str], sample: str) -> pd.DataFrame:
    """Regret by the keys' values and by replicate. Of Sobol's cells, only those that have a match but for the key."""
    by_arm = rows.pivot_table("regret", index=keys, columns=["replicate", "arm"]).dropna()
    regrets = by_arm.T.groupby("replicate").mean().T
    if sample != "sobol":
        return regrets
    others = [other for other in keys if other != key]
    background = _combinations(regrets.index.to_frame(index=False), others)
    return regrets[background.duplicated(keep=False).to_numpy()]


def sampled_curve(rows: pd.DataFrame, key: str, keys: list[str], sample: str) -> Curve | None:
    """A key's partial residuals, in bins; None if there are too few cells to separate it from the other keys.

    In a Latin hypercube, whatever the regression misses is unrelated to the key, since keys are paired at random.
    Sobol's cells are not random, but they come in pairs that differ in one key, and each pair is its own control.
    """
    regrets = _usable_cells(rows, key, keys, sample)
    cells = regrets.index.to_frame(index=False)
    if cells[key].nunique() < 2:
        return None

    # The polynomials may use up about half the degrees of freedom.
    degree = min(max((len(cells) - 1) // (2 * len(keys) + 1), 1), HIGHEST_DEGREE)
    others = cells.drop(columns=key)
    explained, parameters = _fit_by_groups(others) if sample == "sobol" else _fit_by_polynomials(others, degree)
    own_terms = _polynomials(cells[[key]], degree)
    unshared = own_terms - explained(own_terms)
    df = len(cells) - parameters - _rank(own_terms)
    if df < 1 or _rank(unshared) < _rank(own_terms):
        return None

    solver = np.linalg.pinv(unshared, rtol=_ROUNDING_ERROR)
    means = regrets.to_numpy().mean(axis=1, keepdims=True)
    residuals = means - explained(means) - unshared @ (solver @ means)
    # Each bin's mean regret, less the other keys' fitted part, is a weighted sum of the cells' regrets.
    bins = _bins(cells[key])
    of_others = explained(bins.to_numpy().T).T
    weights = bins.to_numpy() - of_others + (of_others @ own_terms) @ solver + 1 / len(cells)
    curve = pd.DataFrame(weights @ regrets.to_numpy(), bins.index, regrets.columns)
    return Curve(curve, weights @ weights.T * (residuals**2).sum() / df, df)


def _is_clear_in_these_replicates(curve: Curve, worse: float, better: float, comparisons: float) -> bool:
    """Whether a sample's cells show a gap, in every replicate, that may still be absent from other tournaments."""
    all_agree = (curve.regrets.loc[worse] > curve.regrets.loc[better]).all()
    as_one = replace(curve, regrets=curve.regrets.mean(axis=1).to_frame())
    return all_agree and corrected(as_one.gap(worse, better), comparisons).is_clear


def describe_curve(curve: Curve, name: str, comparisons: float, measure: str = "regret") -> str:
    """Say which way the key should go. The difference is the worse end's regret less the better end's."""
    if curve.is_flat:
        return f"For {name}, every value gave the same {measure}."
    means = curve.regrets.mean(axis=1).round(12)
    better, worse = means.iloc[[0, -1]].sort_values(kind="stable").index
    gap = corrected(curve.gap(worse, better), comparisons)
    ends = f"the {measure} at {as_setting(worse)} less that at {as_setting(better)} is {gap}"
    if np.isnan(gap.p):
        return f"For {name}, one replicate cannot show which direction is better: {ends}."

    lowest = means.idxmin()
    is_in_between = means[lowest] < means[better]
    # The lowest is picked in hindsight from all the levels in between.
    leads = (corrected(curve.gap(end, lowest), comparisons * (len(means) - 2)) for end in (better, worse))
    if is_in_between and all(lead.is_clear for lead in leads):
        return f"For {name}, {measure} was lowest in between, at {as_setting(lowest)}; {ends}."
    direction = "more" if better > worse else "less"
    if gap.is_clear:
        limit = f", at least as far as {as_setting(lowest)}" if is_in_between else ""
        return f"For {name}, {direction} is better{limit}: {ends}."
    if _is_clear_in_these_replicates(curve, worse, better, comparisons):
        return f"For {name}, {direction} was better in every replicate, but they are too few to be sure: {ends}."
    return f"For {name}, neither direction is clearly better: {ends}."
