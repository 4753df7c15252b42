"""Which question-days all arms can be compared on."""

import numpy as np

from simulator.arrays import Array
from simulator.errors import InputError
from simulator.evaluation.cases import Cases
from simulator.evaluation.timeline import Timeline
from simulator.spelling import command

# An arm that would leave less than this share of the questions in common is set aside.
MIN_COMMON = 0.25
# A platform's aggregate comes unasked, so it may cost the other arms only a little of what they are scored on.
MIN_COVERED = 0.9


def in_its_seasons(timeline: Timeline, cases: Cases) -> Array:
    """The cases of the seasons in which an arm took part."""
    season = cases.calendar.season
    return np.isin(season, season[timeline.question])[cases.question]


def covered(timeline: Timeline, cases: Cases, silence: str) -> Array:
    """The cases on which an arm is scored: where it has a forecast or, at even odds, all through its seasons."""
    has_forecast = timeline.totals(cases) > 0
    if silence == "skip":
        return has_forecast
    return has_forecast | (in_its_seasons(timeline, cases) & cases.calendar.has_even_odds[cases.question])


def common_cases(
    cases: Cases, coverage: dict[str, Array], leading: str, published: list[str]
) -> tuple[Array, list[str]]:
    """The cases that the arms share, and the arms that share too few with the `leading` one."""

    def questions(chosen: Array) -> int:
        return int(np.count_nonzero(cases.days(chosen)))

    common = coverage[leading]
    aside = []
    if not common.any():
        raise InputError(
            f"Nothing can be scored: arm '{leading}' has no forecast on a resolved question"
            f" on the days asked for. For open questions, use {command('aggregate')}."
        )
    arms = [arm for arm in coverage if arm not in published]
    for arm in sorted(arms, key=lambda arm: -questions(common & coverage[arm])):
        could_share = min(questions(common), max(questions(coverage[arm]), 1))
        if questions(common & coverage[arm]) < MIN_COMMON * could_share:
            aside.append(arm)
        else:
            common = common & coverage[arm]

    least = MIN_COVERED * common.sum()
    for arm in sorted(published, key=lambda arm: -np.count_nonzero(common & coverage[arm])):
        if np.count_nonzero(common & coverage[arm]) < least:
            aside.append(arm)
        else:
            common = common & coverage[arm]
    return common, aside
