import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import InputError
from simulator.model.markets.accounts import Account
from simulator.model.markets.auction import Auction
from simulator.model.markets.lmsr import Lmsr

ORDERS = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 2), st.booleans(), st.integers(1, 99), st.integers(0, 60)),
    min_size=20,
    max_size=80,
)


def test_a_buyer_puts_up_the_price_and_a_short_seller_the_rest():
    auction, buyer, seller = Auction(1), Account("buyer", 1000), Account("seller", 1000)
    auction.place(buyer, 0, True, 40, 10)
    auction.place(seller, 0, False, 30, 10)
    assert (buyer.cash, seller.cash) == (600, 400)
    auction.settle(0)
    assert (buyer.cash, seller.cash) == (1600, 400)


def test_someone_without_cash_can_sell_what_they_hold():
    auction, holder, other = Auction(1), Account("holder", 400), Account("other", 5000)
    auction.place(other, 0, False, 40, 10)
    auction.place(holder, 0, True, 40, 99)
    assert holder.cash == 0
    auction.place(other, 0, True, 50, 10)
    auction.place(holder, 0, False, 50, 10)
    assert holder.cash == 500


@given(ORDERS, st.integers(0, 2))
def test_the_auction_conserves_cash_and_contracts(orders, outcome):
    auction, accounts = Auction(3), [Account(str(n), 1500) for n in range(4)]
    profit = dict.fromkeys("0123", 0)
    for who, option, buy, price, quantity in orders:
        if not quantity:
            auction.withdraw(accounts[who])
            continue
        for trade in auction.place(accounts[who], option, buy, price, quantity):
            assert trade.buyer != trade.seller
            gain = trade.quantity * (100 * (option == outcome) - trade.price)
            profit[trade.buyer] += gain
            profit[trade.seller] -= gain
        assert all(type(account.cash) is int and account.cash >= 0 for account in accounts)
        assert sum(auction.position(account, option).contracts for account in accounts) == 0
    auction.settle(outcome)
    assert [account.cash for account in accounts] == [1500 + profit[account.name] for account in accounts]
    assert min(account.cash for account in accounts) >= 0


def test_a_seeding_maker_quotes_both_sides():
    auction = Auction(1)
    auction.seed(Account("maker", 10**6), contracts=7, step=10)
    assert auction.quotes[0].depth(2) == ([(40, 7), (30, 7)], [(60, 7), (70, 7)])


def test_an_lmsr_trade_costs_what_the_formula_says():
    market, account = Lmsr(1, Lmsr.Settings(liquidity=100)), Account("a", 10_000)
    market.place(account, 0, True, 99, 10)
    assert account.cash == 10_000 - 513  # 100 ln((e^0.1 + 1) / 2) = $5.1249
    assert market.quotes[0].last == pytest.approx(52.498, abs=0.001)


@given(ORDERS, st.sampled_from([1, 3]), st.floats(1, 200), st.integers(0, 2))
def test_lmsr_prices_sum_to_one_and_its_loss_is_bounded(orders, contracts, b, outcome):
    market, accounts = Lmsr(contracts, Lmsr.Settings(liquidity=b)), [Account(str(n), 20_000) for n in range(4)]
    options = max(2, contracts)
    for who, option, buy, price, quantity in orders:
        market.place(accounts[who], option % contracts, buy, price, 20 * quantity)
        assert sum(market.prices()) == pytest.approx(1)
        assert max(map(market.loss, range(options))) <= 100 * b * math.log(options) + 1e-6
        assert accounts[who].cash >= 0
    market.settle(outcome % options)
    assert sum(account.cash for account in accounts) == 80_000 + market.loss(outcome % options)


@pytest.mark.parametrize("whole", [np.int64, np.int8, np.uint8])
@pytest.mark.parametrize("make", [lambda: Auction(1), lambda: Lmsr(1, Lmsr.Settings(liquidity=100))])
def test_numpy_integers_trade_as_pythons_do(make, whole):
    def trade(number):
        venue = make()
        buyer, seller = Account("buyer", 90_000), Account("seller", 90_000)
        trades = venue.place(buyer, number(0), True, number(90), number(120))
        trades += venue.place(seller, number(0), False, number(10), number(100))
        venue.settle(0)
        return repr((trades, buyer.cash, seller.cash))

    assert trade(whole) == trade(int)


@pytest.mark.parametrize("price", [0, 100, float("nan")])
@pytest.mark.parametrize("make", [lambda: Auction(1), lambda: Lmsr(1, Lmsr.Settings(liquidity=100))])
def test_an_impossible_price_is_a_mistake_in_the_input(make, price):
    with pytest.raises(InputError, match="1 to 99"):
        make().place(Account("a", 1000), 0, True, price, 1)


def test_a_subclass_of_the_lmsr_sets_the_quotes_through_its_prices():
    class Timid(Lmsr):
        def prices(self):
            return [0.25 + price / 2 for price in super().prices()]

    market = Timid(1, Lmsr.Settings(liquidity=10))
    market.place(Account("a", 9999), 0, True, 90, 20)
    assert market.quotes[0].last == pytest.approx(25 + 50 / (1 + math.exp(-2)))
