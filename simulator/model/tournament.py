"""The Mesa model: one step is one day."""

import gc
from collections import defaultdict
from typing import Any

import mesa
import numpy as np
import pandas as pd

from simulator.data.tournament import Tournament, origin_of
from simulator.data.truth import Truth
from simulator.model.institution import Institution
from simulator.model.markets import Market
from simulator.model.polls import ElitePoll, Poll
from simulator.model.promotion import ranking
from simulator.model.questions import Future, Question, draw_season
from simulator.model.records import Records, end_of, timestamps
from simulator.model.streams import Streams
from simulator.progress import track
from simulator.scenario.loading import ScenarioLike, load_scenario
from simulator.scenario.schema import Scenario

INSTITUTIONS: dict[str, Any] = {"poll": Poll, "team": Poll, "elite": ElitePoll, "cda": Market, "lmsr": Market}


class TournamentModel(mesa.Model):
    def __init__(self, design: Scenario, replicate: int = 1) -> None:
        self.streams = Streams(design.seed, replicate)
        super().__init__(rng=int(self.streams("mesa").integers(2**31)))
        self.design, self.day = design, 0
        self.arms: list[Institution] = [INSTITUTIONS[arm.kind](self, name, arm) for name, arm in design.arms.items()]
        self.origin = origin_of(design.seed, replicate)
        self._futures: dict[Question, Future] = {}
        self._outcomes: dict[Question, int] = {}
        self._opening: dict[int, list[Question]] = defaultdict(list)
        self._open: list[Question] = []
        self._unclosed = 0

    def questions_left(self) -> int:
        """How many of this season's questions have yet to close."""
        return self._unclosed

    def step(self) -> None:
        finished, day_of_season = divmod(self.day, self.design.questions.days)
        season = finished + 1
        arms = [arm for arm in self.arms if arm.first_season <= season]
        if day_of_season == 0:
            self._start_season(season, arms)
        for question in self._opening.pop(self.day, ()):
            self._open.append(question)
            for arm in arms:
                arm.open(question)
        released = {question: self._futures[question].release(question, self.day) for question in self._open}
        for arm in arms:
            arm.run_day(self.day, released)
        for question in [question for question in self._open if question.closed == self.day]:
            self._open.remove(question)
            self._unclosed -= 1
            self._outcomes[question] = self._futures.pop(question).outcome
            for arm in arms:
                arm.close(question, self._outcomes[question])
        self.day += 1
        if self.day % self.design.questions.days == 0:
            for arm in arms:
                arm.end_season(season)
            self.running = season < self.design.seasons

    def _start_season(self, season: int, arms: list[Institution]) -> None:
        for elite in (arm for arm in arms if isinstance(arm, ElitePoll)):
            last_season = {q: outcome for q, outcome in self._outcomes.items() if q.season == season - 1}
            for source in (arm for arm in arms if type(arm) is Poll):
                elite.promote(source, ranking(source.records, last_season))
        for arm in arms:
            arm.start_season(season)
        self._unclosed = self.design.questions.count
        for question, future in draw_season(self.design, self.streams, season):
            self._futures[question] = future
            self._opening[question.opened].append(question)

    def _table(self, name: str) -> pd.DataFrame:
        tables = [arm.records.table(name) for arm in self.arms]
        return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)

    def _question_table(self) -> pd.DataFrame:
        asked = [*self._outcomes, *self._open]
        outcomes = [question.options[outcome] for question, outcome in self._outcomes.items()]
        questions = pd.DataFrame(
            {
                "question": [question.name for question in asked],
                "outcome": outcomes + [None] * len(self._open),
                "options": [question.options for question in asked],
                "ordered": [question.ordered for question in asked],
                "season": [question.season for question in asked],
                "opened": timestamps([question.opened for question in asked]),
                "deadline": timestamps([end_of(question.closed) for question in asked]),
            }
        )
        closed = questions["deadline"].where(questions["outcome"].notna())
        return questions.assign(closed=closed, resolved=closed)

    def _oracle(self) -> pd.DataFrame:
        records = Records("oracle")
        for question in self._outcomes:
            records.note_posteriors(question, question.release)
        return records.table("posteriors").drop(columns="arm")

    def results(self) -> tuple[Tournament, Truth]:
        """What has happened so far. Open questions have no outcome, and the truth covers the closed ones."""
        questions = self._question_table()
        tables = {name: self._table(name) for name in ("forecasts", "prices", "orders", "trades", "accounts")}
        if self.design.questions.one_shot:
            questions = questions.drop(columns=["opened", "deadline", "closed", "resolved"])
            orders = tables["orders"].sort_values("time")
            tables["orders"] = orders.drop_duplicates(["arm", "forecaster", "question", "option"], keep="last")
            for name in ("forecasts", "prices", "orders", "trades"):
                tables[name] = tables[name].assign(time=np.datetime64("NaT", "us"))
        silent = [
            arm.name for arm in self.arms if not (arm.records.events["forecasts"] or arm.records.events["prices"])
        ]
        notes = tuple(f"Nobody in arm '{name}' made a forecast, so it is not scored." for name in silent)
        truth = Truth(self._oracle(), self._table("posteriors"), self._table("traits"))
        return Tournament(questions, **tables, notes=notes, origin=self.origin), truth


def simulate(scenario: ScenarioLike, replicate: int = 1) -> tuple[Tournament, Truth]:
    """Run one replicate of a scenario."""
    design = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    model = TournamentModel(design, replicate)
    # Visits and records hold no cycles, and scanning millions of them would double the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        for _ in track(range(design.seasons * design.questions.days), "Simulating days"):
            model.step()
        return model.results()
    finally:
        # Mesa numbers agents in a class-level table, which would keep every finished model alive.
        getattr(mesa.Agent, "_ids", {}).pop(model, None)
        model.arms.clear()
        if collecting:
            gc.enable()
