"""Users' agents: their settings, what they are told, and what else they report."""

import numpy as np
import pytest

import simulator
from simulator import Forecaster, InputError, TournamentModel, key
from simulator.model.forecaster import Notes
from tests.helpers import ROOT, predictions_of, simulated, small, write

MOMENTUM = f"{ROOT}/examples/momentum.py:Momentum"
POLL = {"poll": {"size": 8}}


class Tuned(Forecaster):
    class Settings:
        pitch: int = key(1, "A number.", ge=0)
        loud: bool | None = None

    def __init__(self, model, name, traits, streams):
        super().__init__(model, name, traits, streams)
        self.heard = (self.settings.pitch, self.settings.loud)


def test_a_type_has_the_populations_settings_unless_it_gives_its_own():
    types = {"high": {"share": 0.3, "settings": {"pitch": 9}}, "plain": {"share": 0.3, "agent": "forecaster"}}
    population = {"agent": Tuned, "settings": {"pitch": 4}, "types": types}
    model = TournamentModel(small(population=population), {"population.settings.loud": True})
    type_of = model.results()[1].traits.set_index("forecaster")["type"]
    found = {(type_of[agent.name], getattr(agent, "heard", None)) for agent in model.agents}
    assert found == {("typical", (4, True)), ("high", (9, True)), ("plain", None)}


@pytest.mark.parametrize(
    ("population", "message"),
    [
        ({"agent": Tuned, "settings": {"pich": 2}}, "population.settings: unknown key 'pich'. Did you mean 'pitch'"),
        (
            {"types": {"a": {"agent": Tuned, "settings": {"pitch": 0.5}}}},
            "population.types.a.settings.pitch: ",
        ),
        ({"settings": {"pitch": 2}}, "population.settings: unknown key 'pitch'"),
        ({"agent": len}, "population.agent: .*must be a subclass of simulator.Forecaster"),
        ({"agent": dict}, "must be a subclass of simulator.Forecaster"),
    ],
)
def test_wrong_settings_are_named(population, message):
    with pytest.raises(InputError, match=message):
        TournamentModel({"population": population})


def test_an_agent_may_use_the_name_settings_for_itself():
    class Own(Forecaster):
        settings = (0.25,)

        def __init__(self, *args):
            super().__init__(*args)

        def report(self, visit, belief):
            return list(self.settings)

    scenario = small(population__agent=Own, arms=POLL, questions__ordered=0, questions__multi_option=0)
    assert set(simulator.simulate(scenario)[0].forecasts["probability"]) == {0.25}


def test_agents_are_told_each_outcome_after_the_close_with_what_they_said():
    told = {}

    class Listener(Forecaster):
        def on_resolved(self, resolution):
            assert self.model.day == resolution.question.closed
            assert resolution.question not in self.model.open_questions
            told[self.name, resolution.question.name] = resolution

    tournament, _ = simulator.simulate(small(population__agent=Listener))
    assert len(told) == 60 * 16
    outcomes = {(name, news.question.options[news.outcome]) for (_, name), news in told.items()}
    assert outcomes == set(zip(tournament.questions["question"], tournament.questions["outcome"], strict=True))
    who = ["forecaster", "question"]
    last = tournament.forecasts.drop_duplicates([*who, "option"], keep="last").groupby(who)["probability"].agg(list)
    assert {pair: news.forecast for pair, news in told.items() if news.forecast} == last.to_dict()
    last_price = tournament.orders.groupby(who)["price"].last()
    assert {pair: news.orders[-1].price / 100 for pair, news in told.items() if news.orders} == last_price.to_dict()


def test_extra_fields_reach_an_aggregator_by_name():
    class Meta(Forecaster):
        def report_extra(self, visit, forecast):
            return {"meta": [p / 2 for p in forecast], "day": int(visit.time), "mood": "calm"}

    def doubled(probabilities, meta):
        return 2 * meta.mean()

    result = simulator.run(small(population__agent=Meta, arms=POLL), aggregators=[doubled], out="run", report=False)
    forecasts = simulator.load_result("run").tournament.forecasts
    assert (forecasts["day"] == forecasts["time"].dt.day_of_year - 1).all() and set(forecasts["mood"]) == {"calm"}
    ours, mean = (predictions_of(result, "poll", name)["probability"] for name in ("doubled", "mean"))
    assert np.allclose(ours, mean)


def test_those_who_report_no_extra_field_leave_it_blank():
    class Sure(Forecaster):
        def report_extra(self, visit, forecast):
            return {"sure": self.seat} if self.arm == "team" and self.seat % 2 else None

    forecasts = simulator.simulate(small(population__agent=Sure))[0].forecasts
    seat = forecasts["forecaster"].astype(str).str[-4:].astype(int) - 1
    expected = seat.where((forecasts["arm"] == "team") & (seat % 2 == 1))
    assert forecasts["sure"].equals(expected)


@pytest.mark.parametrize(
    ("fields", "message"), [({"probability": 1}, "cannot be called"), ({"meta": [0.1] * 10}, "'meta' must be")]
)
def test_a_wrong_extra_field_is_refused(fields, message):
    class Wrong(Forecaster):
        def report_extra(self, visit, forecast):
            return fields

    with pytest.raises(InputError, match=f"Wrong failed.*{message}"):
        simulator.simulate(small(population__agent=Wrong, arms=POLL))


def test_a_failure_between_visits_names_the_class_and_the_line():
    write("a.py", "import simulator\nclass Slow(simulator.Forecaster):\n    def start_season(self): 1 / 0")
    with pytest.raises(InputError, match=r"arm 'poll', Slow failed in start_season \(a.py:3\): ZeroDivisionError"):
        simulator.simulate(small(population__agent="a.py:Slow"))


def test_momentum_of_no_strength_is_an_ordinary_trader():
    scenario = small(population__agent=MOMENTUM, population__settings__strength=0)
    assert simulator.simulate(scenario)[0].trades.equals(simulated()[0].trades)


@pytest.mark.parametrize(("lookback", "buys", "limit"), [(1, False, 43), (2, True, 57), (9, True, 57)])
def test_momentum_follows_the_trend_over_its_lookback(lookback, buys, limit):
    # From an even belief, a rise from 40.5 to 50 makes yes worth 59.5, and a fall from 59.5 does so for no.
    # Less a margin of 2, it pays 57 at most.
    traits = {"conformity": 0, "trading_skill": 1, "impatience": 0}
    population = {"agent": MOMENTUM, "settings": {"lookback": lookback}, **traits}
    questions = {"count": 1, "one_shot": True, "ordered": 0, "multi_option": 0}
    model = TournamentModel(small(population=population, questions=questions))
    model.step()
    agent = model.arms["market"].agents[0]
    (question,) = model.outcomes
    venue = simulator.Lmsr(1)
    for price in (40.5, 59.5, 50):
        venue.quotes[0].move_to(price)
    visit = simulator.Visit(0.0, agent, Notes(question, *np.zeros((3, 60), bool)), [0.0], 0.0, False)
    (order,) = agent.trade(visit, [0.0], venue)
    assert (order.buy, order.price) == (buys, limit)
