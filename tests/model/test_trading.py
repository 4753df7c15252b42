"""How traders read prices, and when they take part."""

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import norm

import simulator
from simulator import Account, Auction, Lmsr, TournamentModel
from simulator.model.trading import going_price, quote_from, share_explained
from tests.helpers import predictions_of, small
from tests.model.test_forecaster import auction_last_traded_at, person, visit_of


def with_order(auction, buy, price):
    auction.place(Account("other", 100_000), 0, buy, price, 50)
    return auction


@pytest.mark.parametrize(
    ("venue", "price"),
    [
        (Auction(1), np.nan),
        (Lmsr(1), np.nan),
        (with_order(Auction(1), True, 10), 0.2),
        (with_order(Auction(1), True, 35), 0.35),
        (with_order(auction_last_traded_at(60), True, 55), 0.6),
        (with_order(auction_last_traded_at(60), True, 90), 0.9),
        (with_order(auction_last_traded_at(60), False, 30), 0.3),
    ],
)
def test_the_going_price_is_the_last_one_held_within_the_book(venue, price):
    assert going_price(quote_from(venue.quotes[0]), base_rate=0.2) == pytest.approx(price, nan_ok=True)


@pytest.mark.parametrize("known", [0.05, 0.4, 0.9])
def test_what_a_trader_expects_to_believe_agrees_with_a_monte_carlo(known):
    random = np.random.default_rng(0)
    seen = np.sqrt(known) * random.normal(size=200_000)
    came_true = seen + np.sqrt(1 - known) * random.normal(size=200_000) > 0
    own = norm.cdf(seen / np.sqrt(1 - known))
    at_a_fair_price_of_80 = 0.8 * own[came_true].mean() + 0.2 * own[~came_true].mean()
    assert 0.5 + 0.3 * share_explained(known) == pytest.approx(at_a_fair_price_of_80, abs=0.003)


def test_a_mild_belief_on_the_side_of_the_price_does_not_pull_it_back():
    # With 0.36 of the variance seen, a fair price of 90 goes with a belief of 59.4 on average.
    agent = person(conformity=0.9)
    visit = visit_of(agent)
    agent.trade(visit, [logit(0.594)], auction_last_traded_at(90))
    assert visit.notes.values == pytest.approx([90], abs=0.1)


@pytest.mark.parametrize(
    ("horizon", "ask", "trades"), [(366, 99, True), (364, 99, False), (100, 54, False), (100, 53, True)]
)
def test_only_a_bargain_draws_a_trader_past_their_horizon(horizon, ask, trades):
    # A year is 3.65 horizons of 100 days, which takes a profit of 26.5 cents on a value of 80.
    agent = person(horizon=horizon)
    assert bool(agent.trade(visit_of(agent), [logit(0.8)], with_order(Auction(1), False, ask))) is trades


def test_attention_to_prices_undoes_some_manipulation():
    def run(attention):
        arms = {"market": {"kind": "lmsr", "size": 20, "attention": attention}}
        scenario = small(arms=arms, manipulators={"count": 2, "budget": 1000}, population__conformity=0.5)
        return simulator.run(scenario, aggregators="last-price")

    def error(result):
        days = predictions_of(result, "market", "last-price")
        return ((days["probability"] - days["oracle"]) ** 2).mean()

    assert error(run(5)) < 0.8 * error(run(0))


def test_a_glance_at_a_price_that_looks_right_is_no_visit():
    class Still(simulator.Venue):
        def place(self, account, option, buy, price, quantity):
            return []

    def orders_made(value):
        class Sure(simulator.Forecaster):
            def believe(self, visit):
                return [logit(value)]

        population = {"agent": Sure, "activity": 2, "trading_skill": 1, "horizon": 1000}
        arms = {"market": {"kind": Still, "size": 20, "attention": 20}}
        scenario = small(population=population, arms=arms, questions__ordered=0, questions__multi_option=0)
        return len(simulator.simulate(scenario)[0].orders)

    assert orders_made(0.61) > 2 * orders_made(0.59)


@pytest.mark.parametrize(
    ("arm", "liquidity"),
    [
        ({"size": 100}, 8.5),
        ({"size": 400, "parallel": 4}, 8.5),
        ({"size": 400, "cash": 1000, "grants": 0}, 80),
        ({"size": 4}, 5),
        ({"size": 100, "liquidity": 30}, 30),
    ],
)
def test_an_lmsrs_liquidity_suits_its_crowd_and_cash(arm, liquidity):
    model = TournamentModel(small(arms={"m": {"kind": "lmsr"} | arm}, questions={"count": 1, "season_days": 2}))
    model.step()
    (venues,) = model.arms["m"].venues.values()
    assert venues[0].liquidity == pytest.approx(liquidity)
