from dataclasses import replace
from functools import cache

import pandas as pd
import pytest
from pytest import approx

import simulator
from simulator import InputError, Tournament
from simulator.model.markets.exchange import MAKER
from simulator.report.sections.facts import facts_section
from simulator.report.sections.markets import liquidity, markets_section, profits
from tests.helpers import ROOT, from_matrix, small


def at(day):
    return pd.Timestamp("2024-01-01") + pd.Timedelta(days=day)


def four_days():
    """One question, which comes true. Ann buys 10 at 40 cents, and Bob sells 5 at 60, each with the maker."""
    questions = pd.DataFrame({"question": ["q"], "outcome": "yes", "opened": at(0), "closed": at(4)})
    times = [at(0.5), at(2.5), at(3.5)]
    quotes = {"price": [0.4, 0.6, 0.6], "bid": [0.38, 0.5, None], "ask": [0.42, 0.6, 0.7]}
    prices = pd.DataFrame({"question": "q", "time": times, **quotes})
    sides = {"buyer": ["ann", MAKER], "seller": [MAKER, "bob"]}
    trades = pd.DataFrame({"question": "q", "time": times[:2], "price": [0.4, 0.6], "quantity": [10, 5], **sides})
    return Tournament(questions, prices=prices, trades=trades)


def scored(tournament):
    return simulator.compare(tournament, "last-price")


@cache
def traded():
    arms = {"book": {"kind": "cda", "size": 25}, "maker": {"kind": "lmsr", "size": 25, "liquidity": 30}}
    scenario = small().model_dump(include={"questions", "population"}) | {"arms": arms, "manipulators": {"count": 2}}
    return simulator.run(scenario, aggregators="last-price")


def test_spread_and_volume_by_hand():
    (row,) = liquidity(scored(four_days())).drop(columns="arm").to_dict("records")
    assert row == approx(
        {
            "spread_in_cents": 4,
            "days_with_both_quotes": 3 / 4,
            "days_price_moved": 1 / 3,
            "trades_per_question": 2,
            "contracts_per_question": 15,
        }
    )


def test_profit_by_hand():
    table = profits(scored(four_days())).set_index("group")
    assert table["total"].to_dict() == approx({"trader": 6 - 2, MAKER: -4})
    assert table.loc["trader", ["traders", "share_who_gained", "profit"]].tolist() == approx([2, 0.5, 2])
    assert table["profit_low"].isna().all()


def test_trades_that_do_not_explain_the_accounts_give_no_profit():
    def with_net_worth(ann, bob):
        accounts = pd.DataFrame({"forecaster": ["ann", "bob"], "net_worth": [ann, bob]})
        return markets_section(scored(replace(four_days(), accounts=accounts))).tables

    assert "profits" in with_net_worth(106, 98)
    tables = with_net_worth(102, 98)
    assert "profits" not in tables
    assert "contracts_per_question" not in tables["liquidity"]


def test_a_types_profit_is_what_its_accounts_gained():
    result = traded()
    accounts = result.tournament.accounts.astype({"forecaster": str})
    accounts = accounts[accounts["forecaster"].str.contains("manipulator")]
    gained = (accounts["net_worth"] - 325).groupby(accounts["arm"]).sum()
    table = profits(result)
    assert table[table["group"] == "manipulator"].set_index("arm")["total"].to_dict() == approx(gained.to_dict())


def test_depth_is_the_slope_of_a_scoring_rule():
    """Near even odds, b dollars of liquidity take b / 25 contracts a cent."""
    near_even = {"prior": [0.5, 0.5], "ordered": 0, "multi_option": 0, "count": 10, "season_days": 30}
    scenario = {
        "questions": near_even,
        "population": {"agent": "zero-intelligence", "activity": 5},
        "arms": {"market": {"kind": "lmsr", "size": 10, "liquidity": 500}},
    }
    table = liquidity(simulator.run(scenario, aggregators="last-price"))
    assert table["contracts_per_cent"][0] == approx(20, rel=0.01)
    assert "spread_in_cents" not in table


def test_without_a_truth_there_are_no_types_or_skills():
    table = profits(scored(traded().tournament))
    assert set(table["group"]) == {"trader", MAKER, "busiest 5%", "the rest"}


def test_prices_alone_give_only_how_often_they_moved():
    data = four_days()
    section = markets_section(scored(Tournament(data.questions, prices=data.prices.drop(columns=["bid", "ask"]))))
    assert list(section.tables) == ["liquidity"]
    assert list(section.tables["liquidity"]) == ["arm", "days_price_moved"]
    assert "Depth" not in section.text


def test_a_poll_or_a_single_price_has_no_section():
    poll = from_matrix([[0.2, 0.9]], [0, 1])
    one_price = Tournament(poll.questions, prices=poll.questions[["question"]].assign(price=0.5))
    for result in (simulator.compare(poll, "mean"), scored(one_price)):
        with pytest.raises(InputError, match="needs a market"):
            markets_section(result)


def test_a_stored_version_1_run_has_both_sections():
    result = simulator.load_result(ROOT / "tests/stored/version1/run")
    section = markets_section(result)
    assert section.tables["profits"].groupby("by")["total"].sum()["skill"] == approx(0, abs=1e-9)
    assert section.tables["liquidity"]["spread_in_cents"][0] > 0
    assert set(facts_section(result).tables["facts"]["arm"].dropna()) == {"poll", "team", "market"}


def test_a_pool_has_wealth_in_place_of_profit_and_depth():
    scenario = small().model_dump(include={"questions", "population"})
    scenario |= {"arms": {"pool": {"kind": "parimutuel", "size": 12}}, "manipulators": {"count": 1}}
    result = simulator.run(scenario, aggregators="last-price")
    tables = markets_section(result).tables
    assert list(tables) == ["liquidity", "final_wealth"]
    assert list(tables["liquidity"]) == ["arm", "days_price_moved", "orders_per_question", "trades_per_question"]
    net_worth = result.tournament.accounts.set_index("forecaster")["net_worth"]
    bettors = {*result.tournament.trades["buyer"], *result.tournament.trades["seller"]} & set(net_worth.index)
    members = sorted(bettors - {"pool-manipulator-1"})
    thirds = tables["final_wealth"].query("by == 'skill'")
    assert len(members) == len(bettors) - 1 == thirds["traders"].sum()
    assert thirds["traders"] @ thirds["net_worth"] == pytest.approx(net_worth[members].sum())
