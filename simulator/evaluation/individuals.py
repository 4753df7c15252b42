"""How single forecasters did, against the crowd on the same days."""

import numpy as np
import pandas as pd

from simulator.arrays import Array, ranges, ratio
from simulator.evaluation.cases import Cases
from simulator.evaluation.timeline import Timeline

# A leaderboard asks for this share of what the keenest member answered, and for this many questions if there are.
LEADERBOARD_SHARE = 0.25
LEADERBOARD_QUESTIONS = 5


class Individuals:
    def __init__(self, timeline: Timeline, cases: Cases, log_floor: float) -> None:
        self.timeline = timeline
        self.cases = cases
        self.log_floor = log_floor
        # A withdrawal stands on no day, so the value that fills its place never counts.
        probability = np.nan_to_num(timeline.probability, nan=0.5)
        self.scores = timeline.layout.scores(probability, timeline.hit, log_floor)
        self.crowd_size = timeline.totals(cases)

    def _case_means(self, values: Array) -> Array:
        return ratio(self.timeline.totals(self.cases, values), self.crowd_size)

    def average(self) -> dict[str, Array]:
        """Each rule's mean over the forecasts standing on each case."""
        return {rule: self._case_means(values) for rule, values in self.scores.items()}

    def mean_forecast(self) -> Array:
        timeline, cases = self.timeline, self.cases
        mean = np.empty(len(cases.hit))
        probability = np.append(np.nan_to_num(timeline.probability), 0)
        widths = timeline.width[timeline.forecasts]
        for option in range(cases.layout.widths.max()):
            rows = np.where(widths > option, timeline.forecasts + option, -1)
            has_option = cases.layout.widths > option
            mean[cases.layout.starts[has_option] + option] = self._case_means(probability[rows])[has_option]
        return mean

    def answers(self, chosen: Array) -> pd.DataFrame:
        """One row a person and question, over the chosen cases.

        `weight` is the share of the whole tournament's weight on which their forecasts stood. `brier` is their
        mean score on those days, and `versus_crowd` is that less the average individual's.
        """
        timeline = self.timeline
        begin, end = timeline.spans(self.cases)
        answer = timeline.answer[timeline.forecasts]

        def sum_while_standing(values: Array) -> Array:
            running = np.append(0, np.cumsum(np.where(chosen, np.nan_to_num(values), 0)))
            return running[end] - running[begin]

        days_standing = sum_while_standing(np.ones(len(self.cases)))
        days = np.bincount(answer, days_standing)
        brier = ratio(np.bincount(answer, days_standing * self.scores["brier"]), days)
        crowd_by_day = self._case_means(self.scores["brier"])
        crowd = ratio(np.bincount(answer, sum_while_standing(crowd_by_day)), days)

        weights = self.cases.weights(chosen & (self.crowd_size > 0))
        shares = ratio(weights, weights.sum(), 0)
        table = {
            "person": timeline.person[timeline.answer_start],
            "team": timeline.team[timeline.answer_start],
            "question": timeline.question[timeline.answer_start],
            "weight": np.bincount(answer, sum_while_standing(shares)),
            "brier": brier,
            "versus_crowd": brier - crowd,
        }
        return pd.DataFrame(table)[days > 0]

    def best(self, chosen: Array, min_coverage: float) -> int | None:
        """Who gained most on the crowd, among those who covered enough of the chosen cases and did not lose to it."""
        people = standings(self.answers(chosen), "person")
        eligible = people[(people["coverage"] >= min_coverage - 1e-9) & (people["relative_brier"] <= 1e-12)]
        if eligible.empty or len(people) < 2:
            return None
        return int(eligible["relative_brier"].idxmin())

    def path(self, person: int) -> Array:
        """One person's forecasts along the cases' layout, NaN where they had none."""
        timeline = self.timeline
        theirs = timeline.person[timeline.forecasts] == person
        begin, end = timeline.spans(self.cases)
        days = (end - begin)[theirs]
        first_rows = np.repeat(timeline.forecasts[theirs], days)
        standing = timeline.probability[ranges(first_rows, timeline.width[first_rows])]
        path = np.full(len(self.cases.hit), np.nan)
        path[self.cases.rows(ranges(begin[theirs], days))] = standing
        return path

    def leaderboards(self, chosen: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
        """People and teams, by their relative Brier score."""
        answers = self.answers(chosen)
        people = standings(answers, "person")
        people.insert(0, "forecaster", self.timeline.names[people.index])
        teams = standings(median_members(answers), "team")
        teams.insert(0, "team", np.asarray(self.timeline.team_names)[teams.index])

        few = min(LEADERBOARD_QUESTIONS, answers["question"].nunique())
        needed = max(few, LEADERBOARD_SHARE * people["questions"].max())
        people = people[people["questions"] >= needed]
        teams = teams[teams["questions"] >= needed]
        return ranked(people, "relative_brier"), ranked(teams, "relative_brier")


def median_members(answers: pd.DataFrame) -> pd.DataFrame:
    """A team's answer to a question is the median of those of its members who answered."""
    members = answers[answers["team"] >= 0]
    return members.groupby(["team", "question"])[["weight", "brier", "versus_crowd"]].median().reset_index()


def standings(answers: pd.DataFrame, entrant: str) -> pd.DataFrame:
    """`relative_brier` is the mean gap to the crowd over the whole tournament, with a gap of 0 while absent."""
    weighted = answers[["brier", "versus_crowd"]].mul(answers["weight"], axis=0)
    totals = weighted.groupby(answers[entrant]).sum()
    coverage = answers.groupby(entrant)["weight"].sum()
    return pd.DataFrame(
        {
            "relative_brier": totals["versus_crowd"],
            "questions": answers.groupby(entrant).size(),
            "coverage": coverage,
            "brier": totals["brier"] / coverage,
            "versus_crowd": totals["versus_crowd"] / coverage,
        }
    )


def ranked(table: pd.DataFrame, by: str, ascending: bool = True) -> pd.DataFrame:
    table = table.reset_index(drop=True).sort_values(by, ascending=ascending, kind="stable", ignore_index=True)
    table.insert(0, "rank", table[by].round(12).rank(method="min", ascending=ascending).astype(int))
    return table
