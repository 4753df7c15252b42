"""An agent's steps, on a question small enough to work out by hand."""

import mesa
import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import norm

from simulator import Forecaster
from simulator.model.forecaster import Notes, Visit
from simulator.model.markets.accounts import Account
from simulator.model.markets.auction import Auction
from simulator.model.people import Traits
from simulator.model.questions import Question
from simulator.model.streams import Streams

# Two pieces of evidence: their terms, and their shares of the variance.
PIECES = np.array([[0.4, 0.36], [-1.0, 0.28]])
PLAIN = dict.fromkeys(Traits._fields, 0.0) | {"calibration": 1.0, "risk_aversion": 1.0, "trading_skill": 1.0}
PLAIN["horizon"] = 365


def person(**traits):
    agent = Forecaster(mesa.Model(), "ann", Traits(**PLAIN | traits), Streams(1))
    agent.account.cash = 10_000
    return agent


def visit_of(agent, seen=(True, False), error=0.0, last_belief=None, base_rate=0.5):
    """A visit at the start of a yes/no question that stays open for a year."""
    question = Question(
        name="q",
        season=1,
        number=0,
        options=("yes", "no"),
        opened=0,
        closed=364,
        prior=np.zeros(1),
        cuts=[float(norm.isf(base_rate))],
        pieces=PIECES,
        release=np.zeros(2, int),
        prominence=np.ones(2),
        lure=np.zeros(1),
    )
    notes = Notes(question, findable=np.array(seen), tells=np.zeros(2, bool), seen=np.array(seen), belief=last_belief)
    return Visit(0.0, agent, notes, error=[error], slip=0.0, prompted=False)


def auction_last_traded_at(price):
    auction = Auction(1)
    auction.place(Account("seller", 10_000), 0, False, price, 1)
    auction.place(Account("buyer", 10_000), 0, True, price, 1)
    return auction


@pytest.mark.parametrize(
    ("seen", "score"), [((False, False), 0), ((True, False), 0.4 / 0.8), ((True, True), -0.6 / 0.6)]
)
def test_a_plain_person_believes_the_exact_posterior(seen, score):
    agent = person()
    assert agent.believe(visit_of(agent, seen)) == pytest.approx([logit(norm.cdf(score))])


@pytest.mark.parametrize(("neglect", "chance"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_without_evidence_neglect_leads_from_the_base_rate_to_even_odds(neglect, chance):
    agent = person(neglect=neglect)
    assert agent.believe(visit_of(agent, (False, False), base_rate=0.1)) == pytest.approx([logit(chance)])


def test_evidence_takes_the_place_of_a_neglected_base_rate():
    agent = person(neglect=1)
    exact = logit(norm.cdf((0.4 - norm.isf(0.1)) / 0.8))
    assert agent.believe(visit_of(agent, base_rate=0.1)) == pytest.approx([exact + 0.64 * np.log(9)])


def test_a_trader_who_neglects_the_base_rate_does_not_use_it_to_read_a_price():
    agent = person(neglect=1, conformity=0.5)
    values = []
    for base_rate in (0.1, 0.5):
        visit = visit_of(agent, base_rate=base_rate)
        agent.trade(visit, [0.3], auction_last_traded_at(30))
        values += visit.notes.values
    assert values[0] == pytest.approx(values[1])


def test_a_belief_is_stretched_then_disturbed_then_anchored():
    agent = person(calibration=2, anchoring=0.25)
    fresh = 2 * logit(norm.cdf(0.5)) + 0.3
    assert agent.believe(visit_of(agent, error=0.3)) == pytest.approx([fresh])
    assert agent.believe(visit_of(agent, error=0.3, last_belief=[-1.0])) == pytest.approx([0.75 * fresh - 0.25])


@pytest.mark.parametrize(
    ("conformity", "seen", "weight"),
    [(0.5, (False, False), 1), (0.5, (True, False), 0.64), (0.2, (True, True), 9 / 73), (0, (False, False), 0)],
)
def test_people_defer_more_the_less_they_have_seen(conformity, seen, weight):
    agent = person(conformity=conformity)
    assert agent.deference(visit_of(agent, seen)) == pytest.approx(weight)


@pytest.mark.parametrize(
    ("belief", "traits", "order"),
    [
        # Worth 70.5, less a margin of 2. Kelly stakes 2.5 / 32 of $100, at 68 cents a contract.
        (0.705, {}, (0, True, 68, 12)),
        (0.295, {}, (0, False, 32, 12)),
        (0.705, {"risk_aversion": 4}, (0, True, 68, 3)),
        # A year's wait at 25% brings 70.5 down to 56.4. Kelly stakes 16.5 / 46.
        (0.705, {"impatience": 0.25}, (0, True, 54, 67)),
    ],
)
def test_a_trader_stakes_the_kelly_amount(belief, traits, order):
    agent = person(**traits)
    assert agent.trade(visit_of(agent), [logit(belief)], Auction(1)) == [order]


def test_a_price_at_the_base_rate_is_blended_with_belief():
    # 0.36 logit(0.9) + 0.64 logit(0.5) is a value of 68.8. Kelly stakes 2.8 / 34, at 66 cents a contract.
    agent = person(conformity=0.5)
    assert agent.trade(visit_of(agent), [logit(0.9)], auction_last_traded_at(50)) == [(0, True, 66, 13)]


def test_a_trader_who_holds_enough_orders_nothing():
    agent, auction = person(), Auction(1)
    auction.position(agent.account, 0).contracts = 12
    assert agent.trade(visit_of(agent), [logit(0.705)], auction) == []
