import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from simulator import Account, InputError, Parimutuel
from tests.helpers import scores_of, small
from tests.model.markets.test_venues import ORDERS


def test_winners_share_the_pool_at_the_closing_odds():
    pool, ann, bob = Parimutuel(1), Account("ann", 1000), Account("bob", 1000)
    pool.place(ann, 0, True, 99, 4)
    assert (ann.cash, pool.quotes[0].last) == (800, 75)
    pool.place(bob, 0, False, 1, 20)
    assert (bob.cash, pool.quotes[0].last) == (500, pytest.approx(100 / 3))
    pool.settle(0)
    # Ann holds two thirds of the $3 on yes, and the pool is $9.
    assert (ann.cash, bob.cash) == (1400, 500)


def test_a_subclass_can_take_a_rake_from_the_pools():
    class Raked(Parimutuel):
        def settle(self, outcome):
            self.pools[1 - outcome] /= 2
            super().settle(outcome)

    pool, ann = Raked(1), Account("ann", 200)
    pool.place(ann, 0, True, 80, 4)
    pool.settle(0)
    # She holds two thirds of the $3 on yes, and 50 cents are left on no.
    assert ann.cash == 233


def test_a_sale_backs_the_other_options_up_to_its_limit():
    pool, ann = Parimutuel(3), Account("ann", 1000)
    pool.place(ann, 0, False, 25, 100)
    assert [quote.last for quote in pool.quotes] == pytest.approx([25, 37.5, 37.5])
    assert ann.cash == 900


@given(ORDERS, st.sampled_from([1, 3]), st.integers(0, 2))
def test_a_pool_keeps_to_limits_and_pays_out_what_was_put_in(orders, contracts, outcome):
    pool, accounts = Parimutuel(contracts), [Account(str(n), 1500) for n in range(4)]
    options = max(2, contracts)
    for who, option, buy, price, quantity in orders:
        for trade in pool.place(accounts[who], option % contracts, buy, price, quantity):
            assert trade.price <= price + 1e-9 if buy else trade.price >= price - 1e-9
        assert type(accounts[who].cash) is int and accounts[who].cash >= 0
    total = 6000 - sum(account.cash for account in accounts) + 100 * options
    assert sum(pool.pools) == pytest.approx(total)
    houses_winnings = 100 * total / pool.pools[outcome % options]
    pool.settle(outcome % options)
    crumbs = 6000 + 100 * options - houses_winnings - sum(account.cash for account in accounts)
    assert -1e-6 <= crumbs <= len(accounts)


def test_an_impossible_price_is_refused():
    with pytest.raises(InputError, match="1 to 99"):
        Parimutuel(1).place(Account("a", 1000), 0, True, 100, 1)


def test_a_pool_of_informed_traders_beats_a_random_one():
    def regret(agent):
        scenario = small(arms={"pool": {"kind": "parimutuel", "size": 30}}, population__agent=agent, replicates=5)
        return scores_of(simulator.run(scenario, aggregators="last-price"))["regret"]["pool", "last-price"]

    assert regret("forecaster") < regret("zero-intelligence") / 2
