"""An aggregator from a file, used as it is."""

from simulator.aggregators.contract import Aggregator
from simulator.aggregators.storage import load_aggregator


class Saved(Aggregator):
    def __init__(self, path: str, plugin: str | None = None) -> None:
        self.inner = load_aggregator(path, plugin)
        self.trained_on_ = tuple(getattr(self.inner, "trained_on_", ()))
        self.predict = self.inner.predict  # type: ignore[method-assign]
