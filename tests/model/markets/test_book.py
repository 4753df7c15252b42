import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import Account, Auction


class Floor:
    """One book, and traders who never run out of cash."""

    def __init__(self):
        self.auction = Auction(1)
        self.book = self.auction.quotes[0]
        self.accounts = {name: Account(name, 10**9) for name in "abcd"}

    def trades(self, owner, buy, price, quantity):
        made = self.auction.place(self.accounts[owner], 0, buy, price, quantity)
        return [(trade.seller if buy else trade.buyer, trade.price, trade.quantity) for trade in made]


def test_a_bid_takes_only_the_asks_it_reaches():
    floor = Floor()
    floor.trades("a", False, 45, 1)
    floor.trades("b", False, 46, 1)
    assert floor.trades("c", True, 45, 5) == [("a", 45, 1)]
    assert floor.book.depth() == ([(45, 4)], [(46, 1)])


def test_trades_are_at_the_resting_price():
    floor = Floor()
    floor.trades("a", True, 60, 1)
    assert floor.trades("b", False, 55, 1) == [("a", 60, 1)]
    assert floor.book.last == 60


def test_a_partly_filled_order_keeps_its_place():
    floor = Floor()
    for owner in "abc":
        floor.trades(owner, True, 50, 5)
    floor.trades("d", False, 50, 2)
    assert floor.trades("d", False, 50, 4) == [("a", 50, 3), ("b", 50, 1)]


@pytest.mark.parametrize(("price", "quantity"), [(0, 1), (100, 1), (50, 0), (50.5, 1)])
def test_impossible_orders_are_refused(price, quantity):
    with pytest.raises(ValueError, match="whole cents"):
        Floor().trades("a", True, price, quantity)


def naive_match(resting, order):
    """Scan a plain list, oldest first, for the best order on the other side."""
    made = []
    while order["left"]:
        sign = 1 if order["buy"] else -1
        reached = [
            o for o in resting if o["left"] and o["buy"] != order["buy"] and sign * o["price"] <= sign * order["price"]
        ]
        if not reached:
            break
        best = min(reached, key=lambda o: sign * o["price"])
        if best["owner"] == order["owner"]:
            best["left"] = 0
            continue
        filled = min(best["left"], order["left"])
        best["left"] -= filled
        order["left"] -= filled
        made.append((best["owner"], best["price"], filled))
    resting.append(order)
    return made


ORDER = st.tuples(st.sampled_from("abcd"), st.booleans(), st.integers(47, 53) | st.integers(1, 99), st.integers(1, 9))


@given(st.lists(ORDER | ORDER | ORDER | st.sampled_from("abcd"), min_size=30, max_size=120))
def test_it_agrees_with_a_naive_matcher_and_never_stays_crossed(messages):
    floor, plain = Floor(), []
    for message in messages:
        if isinstance(message, tuple):
            order = dict(zip(("owner", "buy", "price", "left"), message, strict=True))
            assert floor.trades(*message) == naive_match(plain, order)
        else:
            floor.auction.withdraw(floor.accounts[message])
            plain = [o for o in plain if o["owner"] != message]
        assert floor.book.bid == max((o["price"] for o in plain if o["left"] and o["buy"]), default=0)
        assert floor.book.ask == min((o["price"] for o in plain if o["left"] and not o["buy"]), default=100)
        assert floor.book.bid < floor.book.ask
        bids, asks = floor.book.depth(levels=99)
        assert sum(quantity for _, quantity in bids + asks) == sum(o["left"] for o in plain)
