"""A sweep's results, summed up by cell."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simulator._utils.arrays import Array
from simulator._utils.formatting import in_words, with_interval_in_words
from simulator.evaluation.methods import INDIVIDUALS
from simulator.evaluation.statistics import NO_ESTIMATE, SIGNIFICANCE, Estimate, mean_estimate
from simulator.evaluation.titles import METHODS, capitalised, label_title, the_label
from simulator.studies.sweep.design import Sample

# MERGED A sweep's results, summed up by cell.

MOST_WINNERS_NAMED = 4
MEASURES = {"regret": "regret", "brier": "Brier score"}
# The keys that change how well the oracle does, and those among them that do not.
_OF_THE_ORACLE = ("questions", "evidence", "evaluation.as_of", "evaluation.weighting")
_OF_PEOPLE_ALONE = ("questions.count", "questions.meta", "questions.bins", "evidence.overlap", "evidence.lure")


def measure_of(keys: list[str]) -> str:
    """The column that ranks settings. Where these keys move the oracle, regret has another zero in each cell."""
    moves_the_oracle = any(key.startswith(_OF_THE_ORACLE) and key not in _OF_PEOPLE_ALONE for key in keys)
    return "brier" if moves_the_oracle else "regret"


@dataclass(frozen=True, eq=False)
class StoredSweep:
    """What a sweep's folder holds of its `SweepResult`."""

    keys: list[str]
    results: pd.DataFrame
    sensitivity: pd.DataFrame
    arms_are_apart: bool
    judges: list[str]
    sample: str


class Corrected(NamedTuple):
    """A difference whose p and 95% interval allow for the number of comparisons."""

    value: float
    low: float
    high: float
    p: float

    @property
    def is_clear(self) -> bool:
        return self.p < SIGNIFICANCE

    def __str__(self) -> str:
        return with_interval_in_words(self.value, self.low, self.high)


def corrected(gap: Estimate, comparisons: float) -> Corrected:
    """Apply Bonferroni's correction."""
    margin = float(stdtrit(gap.df, 1 - SIGNIFICANCE / 2 / comparisons) * np.sqrt(gap.variance))
    return Corrected(gap.value, gap.value - margin, gap.value + margin, float(np.minimum(gap.p * comparisons, 1)))


def with_defaults_named(results: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A case that leaves a key alone has no value for it, and would drop out of a grouping."""
    with_gaps = [key for key in keys if results[key].isna().any()]
    return results.assign(**{key: results[key].astype(object).fillna("default").map(str) for key in with_gaps})


def varied_keys(results: pd.DataFrame, keys: list[str]) -> list[str]:
    """The keys that take several values. A sweep of one cell has none, and gets something else to draw against."""
    return [key for key in keys if results[key].nunique() > 1] or keys or ["cell"]


def _key_title(key: str, arm: str) -> str:
    """A key's last part, after the method or the other arm that it belongs to."""
    parts = key.split(".")
    name = parts[-1].replace("_", " ")
    is_anothers = len(parts) > 2 and parts[0] in ("arms", "aggregators") and parts[1] != arm
    if not is_anothers or name.startswith(f"{parts[1].removesuffix('s')} "):
        return name
    return f"{parts[1]} {name}"


def key_titles(keys: list[str], arm: str = "") -> dict[str, str]:
    """Readable names, for a text about this arm. Keys stay whole if they would then look alike.

    >>> list(key_titles(["arms.poll.size", "arms.team.team_size", "evidence.overlap"]).values())
    ['poll size', 'team size', 'overlap']
    """
    names = [_key_title(key, arm) for key in keys]
    return {key: name if names.count(name) == 1 else key for key, name in zip(keys, names, strict=True)}


def naming_keys(varied: list[str]) -> list[str]:
    """The keys that tell the cells apart."""
    return ["name"] if "name" in varied else varied


def without_name(keys: list[str]) -> list[str]:
    """The keys that may have an effect. A case's name has none."""
    return [key for key in keys if key != "name"]


def spans_a_plane(results: pd.DataFrame, varied: list[str]) -> bool:
    """Whether two keys vary, and every pair of the first two's values was run."""
    if len(varied) < 2:
        return False
    pairs = results[varied[:2]].drop_duplicates()
    return len(pairs) == pairs.nunique().prod()


def scored_throughout(results: pd.DataFrame) -> pd.DataFrame:
    """A method counts in a cell only with a score in every replicate. Those that it survives are no fair sample."""
    replicates = results["replicate"].nunique()
    scored = results.groupby(["cell", "arm", "aggregator"])["regret"].transform("count")
    return results[scored == replicates]


def method_rows(results: pd.DataFrame) -> pd.DataFrame:
    """The rows of the aggregators that ran. Their `method` names the arm too, if there are several."""
    rows = scored_throughout(results[~results["aggregator"].isin(INDIVIDUALS)])
    if rows["arm"].nunique() == 1:
        return rows.assign(method=rows["aggregator"])
    return rows.assign(method=rows["arm"] + "/" + rows["aggregator"])


def best_methods(table: pd.DataFrame) -> list[str]:
    """The methods, from the lowest mean regret to the highest."""
    return table.groupby("method")["regret"].mean().sort_values(kind="stable").index.tolist()


def mean_regrets(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The regrets of `method_means` alone, which is much quicker."""
    keys = [*by, "method"]
    replicates = rows.groupby([*keys, "replicate"], sort=False)["regret"].mean()
    return replicates.groupby(keys, sort=False).mean().reset_index()


def method_means(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The mean regret and Brier score of `method_rows`, with t-intervals over replicates."""
    keys = [*by, "arm", "method"]
    replicates = rows.groupby([*keys, "replicate"], sort=False)[["regret", "brier"]].mean()
    means = []
    for values, runs in replicates.groupby(keys, sort=False):
        row = dict(zip(keys, values, strict=True))
        for name in ("regret", "brier"):
            estimate = mean_estimate(runs[name].to_numpy())
            row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        means.append(row)
    return pd.DataFrame(means)


def _winner(regrets: pd.DataFrame, cells: int) -> dict[str, object]:
    """`regrets` has a column for each method. Any of them might have won, in any of the `cells`."""
    best, *others = regrets.mean().sort_values(kind="stable").index
    # Each method is one one-sided test, which counts as half a two-sided one.
    comparisons = cells * len(regrets.columns) / 2

    def lead_over(other: str) -> Corrected:
        return corrected(mean_estimate((regrets[other] - regrets[best]).dropna().to_numpy()), comparisons)

    lead = lead_over(others[0]) if others else corrected(NO_ESTIMATE, 1)
    return {
        "winner": best,
        "regret": regrets[best].mean(),
        "next": others[0] if others else None,
        "lead": lead.value,
        "lead_low": lead.low,
        "lead_high": lead.high,
        "clear": lead.is_clear and all(lead_over(other).is_clear for other in others[1:]),
    }


def winners(results: pd.DataFrame, keys: list[str], by: str | list[str] = "cell") -> pd.DataFrame:
    """Each cell's method of lowest regret, and its lead over the next, paired by replicate and corrected."""
    values, tables = [], []
    for _, runs in method_rows(results).groupby(by, sort=False):
        values.append({key: runs[key].iloc[0] for key in keys})
        tables.append(runs.groupby(["replicate", "method"])["regret"].mean().unstack())
    # Cells that differ only in an idle key repeat one comparison.
    cells = len({table.to_numpy().tobytes() for table in tables})
    return pd.DataFrame([own | _winner(table, cells) for own, table in zip(values, tables, strict=True)])


def title_of_method(method: str) -> str:
    """The readable form of a `method`, which may start with its arm."""
    arm, _, label = method.rpartition("/")
    return f"{arm}: {label_title(label)}" if arm and label in METHODS else label_title(method)


def _the_method(method: str) -> str:
    arm, _, label = method.rpartition("/")
    return f"{the_label(label)} ({arm})" if arm and label in METHODS else the_label(method)


def _describe_only_winner(cell: pd.Series) -> str:
    winner = capitalised(_the_method(cell["winner"]))
    lead = with_interval_in_words(cell["lead"], cell["lead_low"], cell["lead_high"])
    sentence = f"{winner} had the lowest regret, {cell['regret']:.3f}. It led {_the_method(cell['next'])} by {lead}"
    return f"{sentence}." if cell["clear"] else f"{sentence}, which could be luck."


def describe_winners(table: pd.DataFrame) -> list[str]:
    """Which methods had the lowest regret most often. Nothing if they had no rival."""
    if table["next"].isna().all():
        return []
    if len(table) == 1:
        return [_describe_only_winner(table.iloc[0])]
    wins = table.groupby("winner")["clear"].agg(["size", "sum"]).sort_values("size", ascending=False, kind="stable")
    settings = f"{len(table):,} settings"
    sentences = []
    for method, count, clear in wins.head(MOST_WINNERS_NAMED).itertuples():
        winner = capitalised(_the_method(method))
        clear_leads = f"{clear:,}" if clear else "none"
        sentences.append(
            f"{winner} had the lowest regret in {count:,} of {settings}, "
            f"and clearly led the next best in {clear_leads}."
        )
    return [" ".join(sentences)]


def describe_unfitted(results: pd.DataFrame) -> list[str]:
    shares = method_rows(results).groupby(["aggregator", "cell", "arm"], sort=False)["unfitted"].mean()
    unfitted = shares[shares > 0]
    if unfitted.empty:
        return []
    methods = in_words(map(the_label, unfitted.index.unique("aggregator")), MOST_WINNERS_NAMED)
    return [
        f"With too little to learn from, {methods} used default values for up to {unfitted.max():.0%} of forecasts."
    ]


# MERGED Which of a sampled sweep's keys matter.

_INDICES = {"S1": "first_order", "S1_conf": "first_order_margin", "ST": "total", "ST_conf": "total_margin"}
COLUMNS = ["arm", "aggregator", "key", *_INDICES.values()]


def _luck_in_totals(sample: Sample, regrets: Array) -> Array | float:
    """A total index is half a mean squared difference between cells, so the differences' own variance inflates it."""
    replicates = regrets.shape[1]
    if replicates < 2:
        return 0.0
    # Sobol's cells come in blocks: a point, the same with each key changed in turn, and a second point.
    blocks = regrets.reshape(sample.count, -1, replicates)
    differences = blocks[:, 1:-1] - blocks[:, :1]
    luck = differences.var(axis=2, ddof=1).mean(axis=0) / replicates
    return luck / 2 / blocks[:, [0, -1]].mean(axis=2).var()


def _analyse(sample: Sample, points: Array, regrets: Array) -> dict[str, Any]:
    """`regrets` has a row for each cell and a column for each replicate."""
    from SALib.analyze import rbd_fast, sobol

    regret = regrets.mean(axis=1)
    with warnings.catch_warnings(action="ignore"):
        if sample.method == "sobol":
            found = sobol.analyze(sample.problem, regret, calc_second_order=False, seed=1)
            return {**found, "ST": np.fmax(found["ST"] - _luck_in_totals(sample, regrets), 0)}
        harmonics = max(1, min(10, len(points) // 8))
        return rbd_fast.analyze(sample.problem, points, regret, M=harmonics, seed=1)


def sensitivity(sample: Sample, results: pd.DataFrame) -> pd.DataFrame:
    """The share of the variance in regret that each key explains alone and, for Sobol samples, in all."""
    points = sample.points()
    tables = []
    for (arm, aggregator), rows in scored_throughout(results).groupby(["arm", "aggregator"], sort=False):
        regrets = rows.pivot(index="cell", columns="replicate", values="regret").to_numpy()
        if len(regrets) < len(points) or np.ptp(regrets.mean(axis=1)) == 0:
            continue
        found = _analyse(sample, points, regrets)
        indices = {name: found[short] for short, name in _INDICES.items() if short in found}
        tables.append(pd.DataFrame({"arm": arm, "aggregator": aggregator, "key": list(sample.ranges), **indices}))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=COLUMNS)
