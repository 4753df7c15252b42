"""How much of each answer's lead over the crowd is the person's own doing."""

import numpy as np

from simulator.arrays import Array, starts_run
from simulator.evaluation.ranking.answers import Answers
from simulator.evaluation.ranking.effects import fit_effects
from simulator.evaluation.ranking.periods import in_periods
from simulator.evaluation.ranking.skill import Skill
from simulator.evaluation.ranking.spans import Crowd, Spans

# Before the data is seen, joining at a question's very end may be worth this many standard deviations of skill.
WORTH_OF_LATENESS = 5.0
TOLERANCE = 1e-6


def _stints(answers: Answers) -> tuple[Crowd, Array, Array, Array]:
    """The unbroken runs of one person's forecasts on one question, and each one's answer, lead and lateness."""
    timeline = answers.timeline
    spans, lateness = in_periods(timeline, answers.cases, answers.forecasts.spans.weights)
    row_in_table = np.full(len(timeline.answer_start), -1)
    row_in_table[timeline.answer[answers.rows]] = answers.answer
    answer = row_in_table[timeline.answer[timeline.forecasts]]
    counts = (answer >= 0) & (spans.integrals() > 0)
    answer = answer[counts]
    begin = spans.begin[counts]
    end = spans.end[counts]
    leads = Crowd(Spans(begin, end, spans.weights)).leads(-answers.loss[counts])

    starts = starts_run(answer) | (begin != np.roll(end, 1))
    ends = np.roll(starts, -1)
    stints = Crowd(Spans(begin[starts], end[ends], spans.weights))
    return stints, answer[starts], np.bincount(np.cumsum(starts) - 1, leads), lateness[counts][starts]


def adjusted_leads(answers: Answers) -> tuple[Array, Array]:
    """Each answer's lead, as it would be over average rivals who joined with it, and the weight that it rests on."""
    table = answers.table
    if table.empty:
        return np.zeros(0), np.zeros(0)
    stints, answer, leads, lateness = _stints(answers)

    def by_answer(values: Array) -> Array:
        return np.bincount(answer, values, len(table)).astype(float)

    contested = by_answer(stints.contested_weight())
    unadjusted = Skill(table["person"].to_numpy(), table["group"].to_numpy(), contested, by_answer(leads))
    person = unadjusted.position[answer]
    penalty = np.append(unadjusted.prior_weight, unadjusted.prior_weight.mean() / WORTH_OF_LATENESS**2)
    skill, slope = fit_effects(stints, person, leads, penalty, lateness, TOLERANCE)
    if slope < 0:
        # Joining late earns no credit, even where the late do worse.
        skill, slope = fit_effects(stints, person, leads, penalty, np.zeros(len(lateness)), TOLERANCE)

    unexplained = by_answer(leads - stints.leads(skill[person] + slope * lateness))
    return unexplained + contested * skill[unadjusted.position], contested
