"""From points of distributions to quantiles, at one set of levels a question."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, ranges, starts_of
from simulator._utils.errors import counted, listing
from simulator.data.distributions import PERCENTILES, USUAL_LEVELS, at_levels, from_cumulative
from simulator.data.numeric_questions import closed_bounds, in_own_units, on_scale
from simulator.data.tournament import MAX_OPTIONS, check_size
from simulator.readers.tables.numeric.collapsed import NO_DISTRIBUTION
from simulator.readers.tables.numeric.points import NOISE, Points
from simulator.readers.tables.numeric.questions import NumericQuestions, spaced
from simulator.readers.tables.regulars import with_a_say

_CHUNK = 5000


class Block(NamedTuple):
    """Forecasts with the same levels: their numbers, their questions' positions, and a row of values each."""

    forecast: Array
    question: Array
    levels: Array
    values: Array


class Bounds(NamedTuple):
    """Each has a value for every numeric question. The quantity cannot pass `floor` or `ceiling`."""

    floor: Array
    ceiling: Array
    is_log: Array

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Bounds":
        return cls(*closed_bounds(table), (table["scale"] == "log").to_numpy())

    def scaled(self, values: Array, question: Array) -> Array:
        return on_scale(values, self.is_log[question, None])

    def unscaled(self, values: Array, question: Array) -> Array:
        own = np.sort(in_own_units(values, self.is_log[question, None]))
        return own.clip(self.floor[question, None], self.ceiling[question, None])


def placed(points: Points, questions: NumericQuestions) -> Points:
    """Put a list's points on its question's range. On a log scale, an edge at 0 is an open end."""
    if points.form == "quantiles":
        return points
    table = questions.table
    question = np.repeat(questions.position(points), points.lengths)
    is_log = (table["scale"] == "log").to_numpy()[question]
    if points.form != "list":
        points.check(is_log & (points.value <= 0) & (points.chance > 0), "on a log scale, values must be above 0.")
        points = points.keep(~is_log | (points.value > 0))
        points.check(np.repeat(points.lengths < 2, points.lengths), "on a log scale, two edges must be above 0.")
        return points
    lower, upper, zero_point = (table[name].to_numpy()[question] for name in ("lower", "upper", "zero_point"))
    problem = "a list of chances needs its question's range. Give it in columns 'range_min' and 'range_max'."
    points.check(np.isnan(lower + upper), problem)
    points.check(is_log & (lower <= 0), "on a log scale, the range must start above 0.")
    return replace(points, value=spaced(points.value, lower, upper, zero_point))


def outer_edges(points: Points, questions: NumericQuestions) -> pd.DataFrame:
    """By forecast, its first and last edge, and whether it leaves a chance beyond. Quantiles have none."""
    first = np.flatnonzero(points.is_first)
    last = first + points.lengths - 1
    has_edges = points.form != "quantiles"
    ends = {
        "question": questions.position(points),
        "lower": points.value[first] if has_edges else np.nan,
        "upper": points.value[last] if has_edges else np.nan,
        "beyond_lower": has_edges & (points.chance[first] > NOISE),
        "beyond_upper": has_edges & (points.chance[last] < 1 - NOISE),
    }
    return pd.DataFrame(ends, points.forecast[first])


def _check_bounds(points: Points, question: Array, bounds: Bounds) -> None:
    lengths = points.lengths
    value = points.value
    too_low = (value < np.repeat(bounds.floor[question], lengths)) & (points.chance > NOISE)
    ceiling = np.repeat(bounds.ceiling[question], lengths)
    too_high = (value > ceiling) & (points.chance < 1 - NOISE)
    if points.form == "histogram":
        # A bin that lies wholly above the ceiling shows at its lower edge.
        next_edge = np.where(np.roll(points.is_first, -1), np.inf, np.roll(value, -1))
        too_high |= (value == ceiling) & (next_edge > ceiling) & (points.chance < 1 - NOISE)
    for bound, wrong in {"lower": too_low, "upper": too_high}.items():
        mend = f"Mend it or, if values can pass that bound, add a column 'open_{bound}' that says yes."
        points.check(wrong, f"{{}} puts a chance beyond the question's closed {bound} bound. {mend}")
    is_log = np.repeat(bounds.is_log[question], lengths)
    points.check(is_log & (value <= 0), "{} must be above 0, as the question's scale is logarithmic.")


def blocks_of(points: Points, question: Array, bounds: Bounds) -> Iterator[Block]:
    """`question` has each forecast's."""
    _check_bounds(points, question, bounds)
    lengths = points.lengths
    first = starts_of(lengths)
    forecast = points.forecast[first]
    is_given = points.form == "quantiles"
    if not is_given:
        check_size(0, len(first) * len(PERCENTILES))
    shape = np.add.reduceat(pd.util.hash_array(points.chance), first) if is_given else lengths
    for alike in pd.Series(shape).groupby(shape).indices.values():
        for start in range(0, len(alike), _CHUNK):
            chosen = alike[start : start + _CHUNK]
            cells = first[chosen, None] + np.arange(lengths[chosen[0]])
            own = question[chosen]
            if is_given:
                yield Block(forecast[chosen], own, points.chance[cells[0]], points.value[cells])
            else:
                values = from_cumulative(bounds.scaled(points.value[cells], own), points.chance[cells])
                yield Block(forecast[chosen], own, PERCENTILES, bounds.unscaled(values, own))


def _commonest_levels(blocks: list[Block], is_regular: Array, count: int) -> tuple[list[Array], Array]:
    """The sets of levels, and which one each question takes. Of two that are as common, the larger wins."""
    sets = {tuple(USUAL_LEVELS): 0}
    uses = [pd.DataFrame({"question": np.arange(count), "set": 0, "size": 0, "votes": 0, "regular": False})]
    for block in blocks:
        levels = tuple(block.levels if len(block.levels) <= MAX_OPTIONS else PERCENTILES)
        sets.setdefault(levels, len(sets))
        use = {"question": block.question, "set": sets[levels], "size": len(levels), "votes": 1}
        uses.append(pd.DataFrame(use).assign(regular=is_regular[block.forecast]))
    every_use = pd.concat(uses)
    counted_uses = every_use[with_a_say(every_use["question"].to_numpy(), every_use["regular"].to_numpy())]
    votes = counted_uses.groupby(["question", "set", "size"], as_index=False)["votes"].sum()
    winners = votes.sort_values(["question", "votes", "size"]).drop_duplicates("question", keep="last")
    return [np.array(levels) for levels in sets], winners["set"].to_numpy()


class Quantiles:
    """The values of all numeric forecasts in a row, at their questions' levels."""

    def __init__(self, blocks: list[Block], is_regular: Array, ids: pd.Index, bounds: Bounds, notes: list[str]) -> None:
        self._ids = ids
        self._sets, self._set_of = _commonest_levels(blocks, is_regular, len(ids))
        self._sizes = np.array(list(map(len, self._sets)))
        count = max((block.forecast.max() + 1 for block in blocks), default=0)
        # One more, with no values, stands for a withdrawal.
        widths = np.zeros(count + 1, int)
        for block in blocks:
            widths[block.forecast] = self._sizes[self._set_of[block.question]]
        check_size(0, int(widths.sum()))
        self._starts = starts_of(widths)
        self._values = np.full(widths.sum() + MAX_OPTIONS, np.nan)

        restated = []
        for block in blocks:
            wanted = self._set_of[block.question]
            for each in np.unique(wanted):
                levels = self._sets[each]
                question = block.question[wanted == each]
                values = block.values[wanted == each]
                if not np.array_equal(levels, block.levels):
                    values = _restated(block.levels, values, levels, question, bounds)
                    restated += ids[question].tolist()
                self._values[self._starts[block.forecast[wanted == each], None] + np.arange(len(levels))] = values
        if restated:
            notes.append(
                f"{counted(len(restated), 'forecast')} restated at the levels that most give on the same question: "
                f"{listing(sorted(set(restated)), 3)}."
            )

    def expanded(self, table: pd.DataFrame) -> pd.DataFrame:
        """Repeat each numeric forecast's row for each of its levels."""
        distribution = table.pop("distribution").to_numpy()
        ids = table["question"].array
        question = self._ids.get_indexer(ids.categories)[ids.codes]
        is_numeric = question >= 0
        level_set = self._set_of[question]
        widths = np.where(is_numeric, self._sizes[level_set], 1)

        all_levels = np.concatenate([*self._sets, [np.nan]])
        first_level = np.where(is_numeric, starts_of(self._sizes)[level_set], len(all_levels) - 1)
        first_value = self._starts[np.where(table["withdrawn"], NO_DISTRIBUTION, distribution)]
        table = table.assign(probability=table["probability"].mask(is_numeric))
        table = table.take(np.repeat(np.arange(len(table)), widths)).reset_index(drop=True)
        table["quantile"] = all_levels[ranges(first_level, widths)]
        table["value"] = self._values[ranges(first_value, widths)]
        return table


def _restated(levels: Array, values: Array, wanted: Array, question: Array, bounds: Bounds) -> Array:
    return bounds.unscaled(at_levels(levels, bounds.scaled(values, question), wanted), question)
