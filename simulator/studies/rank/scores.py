"""A poll's whole leaderboard: everyone who took part, by every score."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from simulator._utils.arrays import Array, ratio
from simulator.data.columns import BINARY
from simulator.data.distributions import USUAL_BINS, baseline_score, bin_of, chances_below
from simulator.data.numeric import Numeric
from simulator.data.tournament import Tournament
from simulator.evaluation.answers import Answers, Crowd, Spans
from simulator.evaluation.calendar import Cases, in_days, length_goes_with_outcome
from simulator.evaluation.leaderboards import DECIMALS, standings
from simulator.evaluation.settings import Settings
from simulator.evaluation.skill import NORMAL, ROUNDING, Belief, Luck, Skill, Spread, belief, fit_effects, lognormal
from simulator.evaluation.timeline import Timeline

# MERGED How each person's probabilities compare with how often things happened.

BINS = 5


def habits(answers: Answers, scores: dict[str, Array]) -> pd.DataFrame:
    """`calibration`, `overconfidence`, `lean` and `coverage_90`, for each of the timeline's names.

    Days weigh as in their scores.
    """
    timeline = answers.timeline
    people = len(timeline.names)
    events = timeline.layout.events(np.nan_to_num(timeline.probability), timeline.hit)
    rows = timeline.forecasts[events.case]
    person = timeline.person[rows]
    forecast_weight = np.zeros(len(timeline.forecasts))
    forecast_weight[answers.counts] = answers.forecasts.weight
    weight = forecast_weight[events.case] * events.weight
    error = events.probability - events.outcome

    def mean(values: Array, weights: Array, author: Array = person) -> Array:
        return ratio(np.bincount(author, weights * values, people), np.bincount(author, weights, people))

    cell = person * BINS + np.minimum(events.probability * BINS, BINS - 1).astype(int)
    error_in_bin = ratio(np.bincount(cell, weight * error), np.bincount(cell, weight), 0)
    is_yes_or_no = np.array([options == BINARY for options in timeline.calendar.options])
    table = {
        "calibration": mean(abs(error_in_bin[cell]), weight),
        "overconfidence": mean(np.sign(events.probability - 0.5) * error, weight),
        "lean": mean(error, weight * is_yes_or_no[timeline.question[rows]]),
    }
    if "coverage_90" in scores:
        is_covered = scores["coverage_90"]
        weight = forecast_weight * np.isfinite(is_covered)
        table["coverage_90"] = mean(np.nan_to_num(is_covered), weight, timeline.person[timeline.forecasts])
    return pd.DataFrame(table)


# MERGED Where each entrant might stand if everyone's true skill were known.

DRAWS = 2000
_AT_A_TIME = 50
# Skill often has a ceiling: many are nearly as good as the best, and a few are far worse.
SHAPES = [lognormal(0.5), NORMAL, lognormal(-0.75), lognormal(-1.5)]


def _skills(known: Belief, draws: int, rng: np.random.Generator) -> Array:
    """Draws of everyone's skill, with a row for each."""
    entrants = np.arange(known.mean.shape[1])
    chances_so_far = softmax(known.log_density, axis=0).cumsum(axis=0)[:-1, None]
    classes = np.count_nonzero(rng.random((draws, len(entrants))) > chances_so_far, axis=0)
    return rng.normal(known.mean[classes, entrants], np.sqrt(known.variance)[classes, entrants])


def _draws(luck: Luck, rng: np.random.Generator) -> Iterator[Array]:
    """Draws of everyone's skill, with a row for each, a few at a time."""
    spread = Spread(luck, SHAPES)
    draws = rng.multinomial(DRAWS, spread.chance.ravel()).reshape(spread.chance.shape)
    of_equals = draws[0].sum()
    draws[0] = 0
    for row, column in np.argwhere(draws):
        known = belief(luck, SHAPES[column], spread.variances[row])
        for left in range(draws[row, column], 0, -_AT_A_TIME):
            yield _skills(known, min(left, _AT_A_TIME), rng)

    # Equals take turns at each place, by a trace of skill, which adds no luck to their chances.
    entrants = len(luck.entrants)
    order = rng.permutation(entrants)
    for first in range(0, of_equals, _AT_A_TIME):
        turns = np.arange(first, min(first + _AT_A_TIME, of_equals))[:, None]
        yield (order + turns * entrants // of_equals) % entrants * ROUNDING / entrants


def with_places(skill: Skill, top: int, rng: np.random.Generator) -> pd.DataFrame:
    """Skill's table, with the middle 95% of each entrant's ranks and their chance of being among the best `top`."""
    if not skill.luck.is_measured:
        return skill.table()
    ranks = np.empty((len(skill.estimate), DRAWS), np.int32)
    done = 0
    places = np.arange(1, len(ranks) + 1)[:, None]
    for skills in _draws(skill.luck, rng):
        best_first = np.argsort(skill.forfeit - skills).T
        np.put_along_axis(ranks[:, done : done + len(skills)], best_first, places, axis=0)
        done += len(skills)

    ranks.sort()
    tail = round(0.025 * DRAWS)
    chance = np.count_nonzero(ranks <= top, axis=1) / DRAWS
    return skill.table().assign(rank_low=ranks[:, tail], rank_high=ranks[:, -1 - tail], top_chance=chance)


# MERGED The scores by which forecasting platforms rank people. Each has one value for each of a timeline's names.


def _from_quantiles(kind: Numeric, quantiles: Array, quantity: Array) -> Array:
    """An estimate of each forecast's baseline score. `quantity` is a column."""
    limits = kind.limits.holding(quantity)
    length = limits.high - limits.low
    number = bin_of((quantity - limits.low) / length, USUAL_BINS)
    edges = limits.low + length * np.hstack([number - 1, number]) / USUAL_BINS
    below, up_to = np.hsplit(chances_below(kind.levels, quantiles, edges), 2)

    open_below = (limits.floor < limits.low).astype(int)
    open_above = (limits.ceiling > limits.high).astype(int)
    below = np.where(number == 1 - open_below, 0, below)
    up_to = np.where(number == USUAL_BINS + open_above, 1, up_to)
    return baseline_score(up_to - below, number, USUAL_BINS, open_below + open_above)[:, 0]


def _among_offered(timeline: Timeline, log: Array, options: Array) -> tuple[Array, Array]:
    """Return each forecast's log score and number of options, counting only those that were on offer.

    An option that was not on offer was part of the last one, the catch-all.
    """
    if timeline.on_offer is None:
        return log, options
    is_offered = timeline.on_offer.to_numpy()
    in_catch_all = ~is_offered | (timeline.option == timeline.width - 1)

    def by_forecast(values: Array) -> Array:
        return np.add.reduceat(values, timeline.forecasts, dtype=float)

    not_offered = by_forecast(~is_offered)
    came_true = (not_offered > 0) & (by_forecast(in_catch_all * timeline.hit) == 1)
    chance = by_forecast(in_catch_all * timeline.probability)
    # The whole has at least the chance of its part, so this keeps the floor that `log` has.
    return np.where(came_true, np.log(np.fmax(chance, np.exp(log))), log), options - not_offered


def log_scores(timeline: Timeline, scores: dict[str, Array]) -> tuple[Array, Array]:
    """For each forecast, the log score that the peer score compares, and the baseline score over 100."""
    listed = np.array([len(options) for options in timeline.calendar.options])[timeline.question[timeline.forecasts]]
    log, options = _among_offered(timeline, scores.get("log", scores["brier"]).copy(), listed)
    over_baseline = 1 + ratio(log, np.log(options), 0)
    quantiles = np.nan_to_num(timeline.probability)
    for kind, forecasts, rows in timeline.layout.numeric_blocks:
        score = _from_quantiles(kind, quantiles[rows], timeline.hit[rows[:, :1]])
        if timeline.baseline_score is not None:
            exact = timeline.baseline_score.to_numpy()[rows[:, 0]]
            score = np.where(np.isnan(exact), score, exact)
        # The baseline is the same for all on a question, so it drops out of the peer score.
        log[forecasts] = over_baseline[forecasts] = score / 100
    # Forecasts on open questions count for no time.
    return np.nan_to_num(log), np.nan_to_num(over_baseline)


def _by_person(timeline: Timeline, values: Array) -> Array:
    """Add up one value a forecast."""
    return np.bincount(timeline.person[timeline.forecasts], values, len(timeline.names)).round(DECIMALS)


def _lives(cases: Cases, questions: pd.DataFrame) -> tuple[Array, Array, Array]:
    """When each question's scoring starts and ends, and the length of life of which that is a share."""
    calendar = cases.calendar
    is_scored = cases.has_days
    opened = np.nan_to_num(calendar.opened)
    closed = np.where(is_scored, np.fmin(calendar.closed, cases.last + 1), opened)
    scheduled = in_days(questions["deadline"].fillna(questions["closed"]))
    life = np.fmax(scheduled, closed) - opened
    if length_goes_with_outcome(calendar, is_scored):
        usual_life = life[is_scored & ~calendar.has_schedule].mean()
        life = np.where(calendar.has_schedule, life, usual_life)
    stated_life = questions["scheduled_days"].to_numpy()
    life = np.where(np.isnan(stated_life), life, np.maximum(stated_life, closed - opened))
    return opened, np.maximum(opened, closed), life


def in_continuous_time(timeline: Timeline, cases: Cases, questions: pd.DataFrame) -> Spans:
    """When each forecast stood, in periods that end whenever a question's crowd changes.

    A period weighs its share of the question's scheduled life, times the question's weight.
    """
    rows = timeline.forecasts
    question = timeline.question[rows]
    opened, closed, life = _lives(cases, questions)
    made = timeline.time[rows].clip(opened[question], closed[question])
    ended = timeline.ends(made, closed[question])

    # A period runs from one of these moments to the next.
    moments = np.concatenate([made, ended])
    about = np.tile(question, 2)
    order = np.lexsort([moments, about])
    place = np.argsort(order)
    is_within_a_question = np.diff(about[order], append=-1) == 0
    lengths = np.diff(moments[order], append=0) * is_within_a_question
    weight_of_a_day = ratio(cases.calendar.weight, life, 0)
    begin, end = np.split(place, 2)
    return Spans(begin, end, lengths * weight_of_a_day[about[order]])


def by_day(timeline: Timeline, cases: Cases) -> Spans:
    """The days on which each forecast stood. A question's days share its weight, however few they turned out to be."""
    weight_of_a_day = ratio(cases.calendar.weight, cases.lengths, 0)
    return Spans(*timeline.spans(cases), weight_of_a_day[cases.question])


def _is_rival(timeline: Timeline) -> Array:
    """Return which forecasts peer scores are measured against. Where a question has none, all of its forecasts are."""
    rows = timeline.forecasts
    if timeline.peer_rival is None:
        return np.ones(len(rows), bool)
    is_rival = timeline.peer_rival.to_numpy()[rows]
    question = timeline.question[rows]
    return is_rival | ~np.isin(question, question[is_rival])


def _from_rivals_changes(spans: Spans, is_rival: Array) -> Spans:
    """Move each span's ends on to the next moment at which the rivals change, as Metaculus scores only from those."""
    if is_rival.all():
        return spans
    changes = np.unique(np.concatenate([spans.begin[is_rival], spans.end[is_rival], [len(spans.weights)]]))
    # Periods without length lie between changes that happen at once.
    clock = np.append(0, np.cumsum(spans.weights))
    next_change = changes[np.searchsorted(clock[changes], clock)]
    return Spans(next_change[spans.begin], next_change[spans.end], spans.weights)


def peer_scores(timeline: Timeline, spans: Spans, log_score: Array) -> Array:
    """Return Metaculus's peer score: 100 times one's log score less the mean of all n rivals', times n / (n - 1).

    For a rival, that is the lead over the others' mean. It is 0 while absent, or with fewer than two rivals.
    """
    is_rival = _is_rival(timeline)
    size = spans.totals(is_rival.astype(float))
    total = spans.totals(log_score * is_rival)
    per_rival = ratio(np.ones(len(size)), np.maximum(size - 1, 0), 0)
    scored = _from_rivals_changes(spans, is_rival)
    leads = log_score * scored.integrals(size * per_rival) - scored.integrals(total * per_rival)
    return _by_person(timeline, 100 * leads)


def prize_shares(timeline: Timeline, peer_scores: Array) -> Array:
    """Return each share of a prize that goes by the squares of the positive totals. Who is nobody's rival gets none."""
    takes = np.maximum(peer_scores, 0) ** 2
    if timeline.peer_rival is not None and timeline.peer_rival.any():
        takes *= np.bincount(timeline.person, timeline.peer_rival, len(takes)) > 0
    return ratio(takes, takes.sum(), 0)


def baseline(timeline: Timeline, spans: Spans, over_baseline: Array) -> Array:
    """Metaculus's baseline score: 0 at even odds or while absent, and 100 for a sure choice that is right."""
    return _by_person(timeline, 100 * over_baseline * spans.integrals())


def _medians(spans: Spans, values: Array) -> Array:
    """For each period, the median of one value a span that covers it; 0 where there is none."""
    stands = spans.end > spans.begin
    periods = np.concatenate([spans.begin[stands], spans.end[stands]])
    order = np.argsort(periods, kind="stable")
    arrives = order < stands.sum()

    standing: list[float] = []
    after_each_change = [0.0]
    for value, is_arrival in zip(np.tile(values[stands], 2)[order].tolist(), arrives.tolist(), strict=True):
        if is_arrival:
            insort(standing, value)
        else:
            del standing[bisect_left(standing, value)]
        size = len(standing)
        after_each_change.append((standing[(size - 1) // 2] + standing[size // 2]) / 2 if size else 0.0)
    changes_so_far = np.searchsorted(periods[order], np.arange(len(spans.weights)), "right")
    return np.array(after_each_change)[changes_so_far]


def relative_brier(timeline: Timeline, days: Spans, brier: Array) -> Array:
    """Good Judgment Open's score: one's daily Brier score less the crowd's median, and 0 while absent."""
    return _by_person(timeline, brier * days.integrals() - days.integrals(_medians(days, brier)))


def adjusted_brier(answers: Answers) -> Array:
    """ForecastBench's score: the person's term in Brier = person + question, plus the mean question's."""
    table = answers.table
    person = table["person"].to_numpy()
    question = table["question"].to_numpy()
    brier = (table["loss"] / table["weight"]).to_numpy()
    crowd = Crowd(Spans(question, question + 1, answers.cases.calendar.weight))
    people = len(answers.timeline.names)
    effect, _ = fit_effects(crowd, person, crowd.leads(brier), np.zeros(people + 1), np.zeros(len(table)), 1e-11)

    difficulty = ratio(crowd.spans.totals(brier - effect[person]), crowd.size, 0)
    mean_difficulty = np.average(difficulty, weights=crowd.spans.weights * (crowd.size > 0))
    return (effect + mean_difficulty).round(DECIMALS)


# MERGED A poll's whole leaderboard: everyone who took part, by every score.


def full_standings(
    answers: Answers,
    scores: dict[str, Array],
    tournament: Tournament,
    arm: str,
    settings: Settings,
    top: int,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People and teams, unranked. Unless scoring runs over time, each question has one case, which counts whole."""
    describe = partial(with_places, top=top, rng=np.random.default_rng(seed))
    people, teams = standings(answers, tournament, arm, settings, describe)
    if people.empty:
        return people, teams

    timeline = answers.timeline
    cases = answers.cases
    days = by_day(timeline, cases)
    over_time = timeline.timed and not settings.as_of
    moments = in_continuous_time(timeline, cases, tournament.questions) if over_time else days
    log_score, over_baseline = log_scores(timeline, scores)
    peer = peer_scores(timeline, moments, log_score)
    everyone = habits(answers, scores).assign(
        forecaster=timeline.names,
        peer=peer,
        prize_share=prize_shares(timeline, peer),
        baseline=baseline(timeline, moments, over_baseline),
        relative_brier=relative_brier(timeline, days, scores["brier"]),
    )
    people["adjusted_brier"] = adjusted_brier(answers)[people.index]

    # A forecast that was withdrawn within the day, or came after a missing close, stood on no day that was scored.
    has_inferred_close = (cases.has_days & cases.calendar.has_inferred_close)[timeline.question[timeline.forecasts]]
    is_listed = (moments.integrals() > 0) | has_inferred_close
    took_part = np.union1d(people.index, timeline.person[timeline.forecasts][is_listed])
    table = everyone.iloc[took_part].join(people.drop(columns="forecaster"))
    table["qualified"] = table["qualified"].eq(True)
    return table.fillna({"questions": 0, "coverage": 0}), teams
