"""The forecasts that stood in each arm, for analyses that pool them again in hindsight."""

import numpy as np
import pandas as pd

from simulator.aggregators.gjp import UNFITTED
from simulator.aggregators.panel import Panel
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.methods import find, rows_of, scored_arms
from simulator.diagnostics.views import Unsupported, view
from simulator.evaluation.calendar import Calendar
from simulator.evaluation.parameters import ON_NUMBERS
from simulator.evaluation.plan import crowds
from simulator.evaluation.protocols import affordable
from simulator.evaluation.result import Result
from simulator.evaluation.timeline import Timeline

DAYS_SAMPLED = 4


@view
def calendar_of(result: Result) -> Calendar:
    return Calendar(result.tournament, result.settings.as_of)


@view
def traded_calendar(result: Result) -> Calendar:
    """The questions as markets traded them, in which a numeric one's options are its bins."""
    return Calendar(result.tournament.traded) if result.tournament.numeric.any() else calendar_of(result)


@view
def timelines(result: Result) -> dict[str, Timeline]:
    """Each poll's forecasts, and each market's prices."""
    by_arm_and_kind = crowds(result.tournament, calendar_of(result), orders=False)
    return {arm: timeline for (arm, _), timeline in by_arm_and_kind.items()}


def _sampled_cases(cases: pd.DataFrame) -> pd.DataFrame:
    """The middle day of each quarter of each question's life, in order of day."""
    middle = (np.floor(cases["life"] * DAYS_SAMPLED) + 0.5) / DAYS_SAMPLED
    distance = (cases["life"] - middle).abs()
    nearest = distance.groupby([cases["question"], middle]).idxmin()
    return cases.loc[nearest].sort_values("day", kind="stable")


@view
def sampled_panels(result: Result) -> dict[str, Panel]:
    """What stood in each arm on four days of each scored question, with the outcomes."""
    days = scored_days(result)
    calendar = calendar_of(result)
    sample = _sampled_cases(days.cases)
    question = pd.Index(calendar.ids).get_indexer(sample["question"])
    question_weights = pd.Series(days.weight).groupby(days.cases["question"]).sum()
    weights = question_weights.reindex(calendar.ids).to_numpy()

    panels = {}
    for arm in scored_arms(result):
        timeline = timelines(result)[arm]
        people = np.bincount(timeline.question[timeline.answer_start], minlength=len(calendar))
        kept = affordable(question, people[question], calendar.numeric)
        panel = timeline.panel(question[kept], sample["day"].to_numpy()[kept], calendar.is_resolved, np.inf, weights)
        if panel.sizes.any():
            panels[arm] = panel.where(panel.sizes > 0)
    return panels


def sampled_choices(result: Result) -> dict[str, Panel]:
    """The same, on the questions with options."""
    if scored_days(result).numeric.all():
        raise Unsupported("This needs questions with options, and these are all numeric.")
    panels = {arm: panel.where(~panel.layout.numeric) for arm, panel in sampled_panels(result).items()}
    return {arm: panel for arm, panel in panels.items() if len(panel)}


def gjp_values(result: Result, arm: str) -> dict[str, float]:
    """gjp's last fitted parameters on this arm, or its unfitted ones."""
    key = find(result, arm, "gjp")
    if key is None:
        return dict(UNFITTED)
    fitted = rows_of(result.parameters, key)
    values = zip(fitted["parameter"], fitted["value"], strict=True)
    return {name: value for name, value in values if not name.startswith(ON_NUMBERS)} or dict(UNFITTED)
