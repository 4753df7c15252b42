"""Which of a sweep's settings did best, and what each key does."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import counted
from simulator._utils.formatting import as_setting, in_words, with_interval_in_words
from simulator.evaluation.methods import INDIVIDUALS
from simulator.evaluation.statistics import SIGNIFICANCE, Estimate, holm, mean_estimate
from simulator.evaluation.titles import the_label
from simulator.studies.sweep.cells import (
    MEASURES,
    StoredSweep,
    corrected,
    describe_winners,
    key_titles,
    measure_of,
    method_rows,
    naming_keys,
    varied_keys,
    winners,
    with_defaults_named,
    without_name,
)

# MERGED What one key of a sweep does to regret, apart from the other keys.
# MERGED
# MERGED In a grid or in cases, only settings that differ in that key alone are compared. In a sampled design, the other keys
# MERGED are allowed for by regression.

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


# MERGED Which of a sweep's settings did best, and which way each key should go. Settings are paired by replicate.

ONE_REPLICATE = "With one replicate, that cannot be told from luck."
MOST_NAMED = 4
MOST_ARMS_DESCRIBED = 4
_ALL_ARMS = ""
_SETTING = ["cell", "arm", "aggregator"]


def about_regret(regrets: pd.Series) -> str:
    sentence = "Regret is the distance from the best forecast that the evidence allows, from 0 (none) to 2."
    if regrets.round(3).min() < 0:
        sentence += " Below 0, a method outscored that forecast, as this scoring allows where questions close early."
    return sentence


def _judges(sweep: StoredSweep) -> pd.DataFrame:
    """The one method that judges each cell and arm, even if it failed there.

    Where none of the sweep's `judges` ran, it is a swept method, the price, or the first other than the mean.
    """
    ran = sweep.results[~sweep.results["aggregator"].isin(INDIVIDUALS)][_SETTING].drop_duplicates()
    swept = [key.split(".")[1] for key in sweep.keys if key.startswith("aggregators.")]
    others = sorted(ran["aggregator"].unique(), key=lambda label: label == "mean")
    preferred = dict.fromkeys([*sweep.judges, *swept, "last-price", *others])
    places = {judge: place for place, judge in enumerate(preferred)}
    place = np.fmin(ran["aggregator"].map(places), (ran["arm"] + "/" + ran["aggregator"]).map(places))
    return ran[place == place.groupby([ran["cell"], ran["arm"]]).transform("min")]


def _judged_rows(sweep: StoredSweep) -> pd.DataFrame:
    """The judges' rows, whose `regret` is whichever measure ranks the settings."""
    rows = method_rows(sweep.results).merge(_judges(sweep), on=_SETTING)
    return rows.assign(regret=rows[measure_of(sweep.keys)])


def _of_other_methods(keys: list[str], judges: pd.Series) -> list[str]:
    """The keys that set a parameter of a method which is none of these."""
    return [key for key in keys if key.startswith("aggregators.") and key.split(".")[1] not in set(judges)]


@dataclass(frozen=True, eq=False)
class _Contest:
    """Settings that are ranked together: the judge's `rows`, and the `keys` that can reach them."""

    arm: str
    rows: pd.DataFrame
    keys: list[str]
    sample: str
    contests_in_all: int

    @cached_property
    def varied(self) -> list[str]:
        return [key for key in self.keys if self.rows[key].nunique() > 1]

    @cached_property
    def causes(self) -> list[str]:
        return without_name(self.varied)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """Of the numeric keys that the design separates from the others."""
        numeric = [key for key in self.causes if pd.api.types.is_any_real_numeric_dtype(self.rows[key])]
        if self.sample:
            curves = {key: sampled_curve(self.rows, key, self.causes, self.sample) for key in numeric}
        else:
            curves = {key: matched_curve(self.rows, key, self.causes) for key in numeric}
        return {key: curve for key, curve in curves.items() if curve}

    @property
    def inseparable(self) -> list[str]:
        if self.sample:
            return [key for key in self.causes if key not in self.curves]
        return [key for key in self.causes if not changes_alone(self.rows, [key], self.causes)]

    @property
    def settings(self) -> int:
        return len(self.rows[_SETTING].drop_duplicates())

    @property
    def _tests_keys_apart(self) -> bool:
        """A lone key's levels are the settings themselves, so its tests are among theirs."""
        return bool(self.curves) and (bool(self.sample) or len(self.causes) > 1)

    @property
    def families(self) -> int:
        """How many families of tests share the sweep's 5% of false claims: each arm's settings, and its keys."""
        return self.contests_in_all * (2 if self._tests_keys_apart else 1)

    @property
    def comparisons_of_settings(self) -> float:
        """The best is picked in hindsight, so every pair counts."""
        return self.families * max(self.settings * (self.settings - 1) / 2, 1)

    @property
    def comparisons_of_keys(self) -> float:
        return self.families * len(self.curves) if self._tests_keys_apart else self.comparisons_of_settings


def each_arm_is_in_every_cell(results: pd.DataFrame) -> bool:
    """Ask it of all the results, since an arm that could not be ranked in a cell was still part of it."""
    return bool((results.groupby("arm")["cell"].nunique() == results["cell"].nunique()).all())


def _is_idle(key: str, rows: pd.DataFrame, keys: list[str]) -> bool:
    """Whether all its values were tried beside every setting of the other keys, and always gave the same regret."""
    other_keys = [other for other in keys if other != key]
    counts = rows.groupby([*other_keys, "replicate"], dropna=False)[[key, "regret"]].nunique()
    return bool((counts[key] == rows[key].nunique()).all() and (counts["regret"] == 1).all())


def _without_idle_keys(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """An arm's settings that differ only in a key with no effect on it are one setting, with that key blank."""
    for key in varied_keys(rows, keys):
        at_first_value = rows[rows[key] == rows[key].iloc[0]]
        leaves_a_contest = at_first_value["cell"].nunique() > 1
        if leaves_a_contest and _is_idle(key, rows, keys):
            rows = at_first_value.assign(**{key: None})
    return rows


def _is_another_arms(key: str, arm: str) -> bool:
    return key.startswith("arms.") and key.split(".")[1] != arm


def _averaged_over_other_arms(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Another arm's keys change only which days are scored, through its silence. That is no effect on this arm."""
    regrets = []
    for arm, own in rows.groupby("arm", sort=False):
        reaching = [key for key in without_name(keys) if not _is_another_arms(key, str(arm))]
        regrets.append(own.groupby([*reaching, "replicate"])["regret"].transform("mean"))
    return rows.assign(regret=pd.concat(regrets))


def _affected(rows: pd.DataFrame, keys: list[str], arms_are_apart: bool) -> pd.DataFrame:
    """Without the arms that no setting changes, such as a control, unless that is all of them."""
    if arms_are_apart:
        rows = _averaged_over_other_arms(rows, keys)
    outcomes = rows.groupby(["arm", "replicate"])["regret"].transform("nunique")
    lacks_cells = rows.groupby("arm")["cell"].transform("nunique") < rows["cell"].nunique()
    is_affected = (outcomes > 1).groupby(rows["arm"]).transform("any") | lacks_cells
    return rows[is_affected] if is_affected.any() else rows


def _contests(rows: pd.DataFrame, sweep: StoredSweep) -> list[_Contest]:
    """Each arm's `rows` compete apart, unless the arms are themselves what differs between the sweep's cells."""
    if not each_arm_is_in_every_cell(sweep.results):
        return [_Contest(_ALL_ARMS, rows, sweep.keys, sweep.sample, 1)]
    arms = _affected(rows, sweep.keys, sweep.arms_are_apart).groupby("arm", sort=False)
    contests = []
    for arm, own in arms:
        reaching = [key for key in sweep.keys if not (sweep.arms_are_apart and _is_another_arms(key, str(arm)))]
        reaching = [key for key in reaching if key not in _of_other_methods(reaching, own["aggregator"])]
        contests.append(_Contest(str(arm), _without_idle_keys(own, sweep.keys), reaching, sweep.sample, len(arms)))
    return contests


def _against_the_best(contest: _Contest, keys: list[str]) -> pd.DataFrame:
    regrets = contest.rows.pivot(index=_SETTING, columns="replicate", values="regret")
    means = regrets.mean(axis=1).sort_values(key=lambda mean: mean.round(12), kind="stable")
    best_first = regrets.loc[means.index].to_numpy()
    gaps = [mean_estimate(each - best_first[0]) for each in best_first]
    intervals = pd.DataFrame([corrected(gap, contest.comparisons_of_settings) for gap in gaps])
    # Holm's steps count the other settings. With this factor, the first step counts every pair.
    factor = contest.families * contest.settings / 2
    p_holm = np.minimum(factor * holm(np.array([np.nan, *(gap.p for gap in gaps[1:])])), 1)
    is_worse = p_holm < SIGNIFICANCE

    values = contest.rows.drop_duplicates("cell")[["cell", *keys]]
    table = means.reset_index(name="regret").merge(values, on="cell", how="left")
    return table[[*keys, *_SETTING, "regret"]].assign(
        difference=intervals["value"],
        # Holm's later steps can rule out a negative difference where Bonferroni's interval does not.
        difference_low=intervals["low"].mask(is_worse, intervals["low"].clip(lower=0)),
        difference_high=intervals["high"],
        p_holm=p_holm,
        tied=~is_worse,
    )


def _with_defaults(sweep: StoredSweep) -> StoredSweep:
    return replace(sweep, results=with_defaults_named(sweep.results, sweep.keys))


def best_settings(sweep: StoredSweep) -> pd.DataFrame:
    """Each arm's settings, best first, with the difference from its best, and whether they are `tied`."""
    sweep = _with_defaults(sweep)
    rows = _judged_rows(sweep)
    if rows.empty:
        return pd.DataFrame()
    ranked = pd.concat([_against_the_best(contest, sweep.keys) for contest in _contests(rows, sweep)])
    if measure_of(sweep.keys) == "regret":
        return ranked.reset_index(drop=True)
    regrets = sweep.results.groupby(_SETTING, as_index=False)["regret"].mean()
    return ranked.rename(columns={"regret": "brier"}).merge(regrets, how="left")


def _setting(row: dict[str, Any], names: dict[str, str], with_arm: bool) -> str:
    if "name" in names:
        setting = f'"{row["name"]}"'
    else:
        setting = " with ".join(f"{name} {as_setting(row[key])}" for key, name in names.items())
    return f"{setting} ({row['arm']})" if with_arm else setting


def _on_the_best(table: pd.DataFrame, names: dict[str, str], replicates: int, measure: str) -> str:
    with_arm = table["cell"].duplicated().any()
    best, *others = table.to_dict("records")
    if not others:
        return f"Only one setting could be scored, with a {measure} of {best['regret']:.3f}."
    if (table[["difference", "difference_high"]].fillna(0) == 0).all(axis=None):
        return f"Every setting had the same {measure}, {best['regret']:.3f}."
    sentence = f"The best of {len(table):,} settings was {_setting(best, names, with_arm)}"
    error = "avoidable error" if measure == "regret" else "error"
    sentence += f", with a {measure} ({error}, so lower is better) of {best['regret']:.3f}."
    if replicates < 2:
        return f"{sentence} {ONE_REPLICATE}"
    tied = [_setting(row, names, with_arm) for row in others if row["tied"]]
    if not tied:
        return f"{sentence} It clearly beat every other."
    if len(tied) == len(others):
        return f"{sentence} But {replicates:,} replicates are too few to tell it from any other."
    return f"{sentence} Tied with it, as far as the data can tell: {in_words(tied, MOST_NAMED)}."


def _on_the_worst(table: pd.DataFrame, names: dict[str, str]) -> str:
    worst = table.to_dict("records")[-1]
    gap = with_interval_in_words(worst["difference"], worst["difference_low"], worst["difference_high"])
    return f"The worst was {_setting(worst, names, table['cell'].duplicated().any())}: a difference of {gap}."


def _on_inseparable(names: list[str]) -> str:
    if len(names) == 1:
        return f"The design cannot separate the effect of {names[0]} from those of the other keys."
    return f"The design cannot separate the effects of {in_words(names, len(names))}, so none is claimed for one alone."


def _on_the_comparisons(contest: _Contest) -> str:
    if not contest.sample:
        return "Each compares settings that differ in that key alone." if len(contest.causes) > 1 else ""
    sentence = "Each value is the mean of a part of the key's range, and any other keys are allowed for."
    if contest.rows["replicate"].nunique() < 2:
        sentence += " With one replicate, that holds for this one tournament."
    return sentence


def _on_one_contest(contest: _Contest, keys: list[str]) -> tuple[str, str]:
    """The best settings, and then what each key does."""
    titles = key_titles(contest.keys, contest.arm)
    names = {key: titles[key] for key in naming_keys(contest.varied)}
    table = _against_the_best(contest, keys)
    measure = MEASURES[measure_of(keys)]
    best = _on_the_best(table, names, contest.rows["replicate"].nunique(), measure)
    if not table["difference"].any():
        return best, ""

    comparisons = contest.comparisons_of_keys
    details = [describe_curve(curve, titles[key], comparisons, measure) for key, curve in contest.curves.items()]
    details.append(_on_the_comparisons(contest) if details else _on_the_worst(table, names))
    idle = [titles[key] for key in contest.keys if contest.rows[key].isna().all()]
    if idle:
        details.append(f"Nothing changed with {in_words(idle, len(idle))}.")
    if contest.inseparable:
        details.append(_on_inseparable([titles[key] for key in contest.inseparable]))
    return best, " ".join(filter(None, details))


def _against_control(arm: str, rows: pd.DataFrame, control: pd.DataFrame, pairs_of_arms: int) -> str:
    """Within the best cell, where both have the same days. It is picked in hindsight, so each cell counts as a test."""
    regrets = rows.pivot(index="replicate", columns="cell", values="regret")
    best = regrets.mean().idxmin()
    gaps = regrets[best] - control[control["cell"] == best].set_index("replicate")["regret"]
    settings = len(regrets.columns)
    gap = corrected(mean_estimate(gaps.to_numpy()), settings * pairs_of_arms)
    if len(regrets) < 2:
        judgement = ONE_REPLICATE
    elif gap.is_clear:
        judgement = "That is more than luck explains."
    else:
        judgement = f"As it is the best of {settings:,}, that could be luck (corrected p {gap.p:.2f})."
    side = "less" if gap.value < 0 else "more"
    return f'The best setting of "{arm}" has {side} regret: a difference of {gap}. {judgement}'


def _on_controls(rows: pd.DataFrame, contests: list[_Contest]) -> list[str]:
    ranked = [contest.arm for contest in contests]
    if ranked == [_ALL_ARMS]:
        return []
    controls = rows[~rows["arm"].isin(ranked)].groupby("arm", sort=False)
    sentences = []
    for arm, control in controls:
        parts = [f'No setting changes the arm "{arm}", whose regret is {control["regret"].mean():.3f}.']
        for contest in contests[:MOST_ARMS_DESCRIBED]:
            as_scored = rows.loc[contest.rows.index]
            parts.append(_against_control(contest.arm, as_scored, control, len(controls) * len(contests)))
        sentences.append(" ".join(parts))
    return sentences


def _the_judges(judges: pd.DataFrame) -> str:
    """Name each with its arms, if there are several of both."""
    arms = judges.groupby("aggregator", sort=False)["arm"].unique()
    if len(arms) == 1 or judges["arm"].nunique() == 1:
        return in_words(map(the_label, arms.index), len(arms))
    return in_words([f"{the_label(str(label))} ({', '.join(own)})" for label, own in arms.items()], len(arms))


def describe_sweep(sweep: StoredSweep) -> list[str]:
    """The finding in sentences: first the settings, and then the methods."""
    sweep = _with_defaults(sweep)
    scored = method_rows(sweep.results)
    if scored.empty:
        return ["No aggregator could be scored."]
    on_regret = about_regret(scored.groupby(_SETTING)["regret"].mean())
    on_methods = describe_winners(winners(sweep.results, sweep.keys))
    if scored["cell"].nunique() < 2:
        return [*on_methods, on_regret]
    rows = _judged_rows(sweep)
    judges = _the_judges(_judges(sweep))
    if rows.empty:
        return [
            f"No setting is ranked: they are judged by {judges}, which could not be scored.",
            *on_methods,
            on_regret,
        ]

    contests = _contests(rows, sweep)
    sentences = []
    for contest in contests[:MOST_ARMS_DESCRIBED]:
        best, details = _on_one_contest(contest, sweep.keys)
        prefix = f'Arm "{contest.arm}". ' if contest.arm and rows["arm"].nunique() > 1 else ""
        sentences += [prefix + best, details]
    sentences += _on_controls(rows, contests)
    replicates = counted(rows["replicate"].nunique(), "replicate")
    how = f"Settings are judged by {judges}, over {replicates}. Intervals allow for the number of comparisons."
    if measure_of(sweep.keys) == "brier":
        how += " They go by the Brier score, as they change what the evidence allows, and so the zero of regret."
    if unjudged := _of_other_methods(sweep.keys, rows["aggregator"]):
        titles = key_titles(unjudged).values()
        how += f" That says nothing of {in_words(titles, len(titles))}: for a method's own settings, make it the judge."
    return [*filter(None, sentences), f"{on_regret} {how}", *on_methods]
