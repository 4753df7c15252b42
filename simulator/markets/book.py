"""A limit order book with price-time priority, for prices of 1 to 99 cents."""

from collections import deque
from collections.abc import Hashable
from numbers import Integral

from simulator.errors import InputError

NO_BID = 0
NO_ASK = 100


def _checked(price: int, quantity: int) -> tuple[int, int]:
    """As Python's own integers, which unlike NumPy's cannot overflow in an account."""
    whole = all(isinstance(number, Integral) and not isinstance(number, bool) for number in (price, quantity))
    if not (whole and NO_BID < price < NO_ASK and quantity > 0):
        raise InputError(f"An order needs 1 to 99 whole cents and whole contracts, not {quantity} at {price}.")
    return int(price), int(quantity)


class Order:
    """A limit order. `quantity` is what remains to be filled."""

    __slots__ = ("buy", "owner", "price", "quantity")

    def __init__(self, owner: Hashable, buy: bool, price: int, quantity: int) -> None:
        # Nearly every order passes this quick test.
        if not (type(price) is type(quantity) is int and NO_BID < price < NO_ASK and quantity > 0):
            price, quantity = _checked(price, quantity)
        self.owner = owner
        self.buy = buy
        self.price = price
        self.quantity = quantity


class Book:
    """Orders queue by price. The book is never crossed, so one queue a price serves both sides."""

    def __init__(self) -> None:
        self.bid = NO_BID
        self.ask = NO_ASK
        self.history: list[int] = []
        self._queues: list[deque[Order] | None] = [None] * (NO_ASK + 1)

    @property
    def last(self) -> int | None:
        return self.history[-1] if self.history else None

    def depth(self, levels: int = 6) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """The best bids and the best asks, as (price, quantity), best first."""
        sizes = [(price, sum(order.quantity for order in queue)) for price, queue in enumerate(self._queues) if queue]
        bids = [level for level in reversed(sizes) if level[0] <= self.bid]
        asks = sizes[len(bids) :]
        return bids[:levels], asks[:levels]

    def submit(self, order: Order) -> list[tuple[Order, int]]:
        """Match an order and rest what is left. Return each resting order it met, with the quantity.

        Trades are at the resting order's price. A resting order of the same owner is cancelled
        instead, and comes back with the quantity that it still had.
        """
        met = []
        buy = order.buy
        price = order.price
        queues = self._queues
        while order.quantity and (self.ask <= price if buy else self.bid >= price):
            queue = queues[self.ask if buy else self.bid]
            assert queue
            resting = queue[0]
            quantity = resting.quantity
            if resting.owner != order.owner:
                quantity = min(quantity, order.quantity)
                order.quantity -= quantity
                self.history.append(resting.price)
            resting.quantity -= quantity
            met.append((resting, quantity))
            if not resting.quantity:
                queue.popleft()
                if not queue:
                    self._find_best()
        if order.quantity:
            queue = queues[price]
            if queue is None:
                queue = deque()
                queues[price] = queue
            queue.append(order)
            if buy and price > self.bid:
                self.bid = price
            elif not buy and price < self.ask:
                self.ask = price
        return met

    def cancel(self, order: Order) -> int:
        """Take an order off the book, and return the quantity that it still had."""
        quantity = order.quantity
        order.quantity = 0
        if quantity:
            queue = self._queues[order.price]
            assert queue
            queue.remove(order)
            if not queue:
                self._find_best()
        return quantity

    def _find_best(self) -> None:
        while self.bid > NO_BID and not self._queues[self.bid]:
            self.bid -= 1
        while self.ask < NO_ASK and not self._queues[self.ask]:
            self.ask += 1
