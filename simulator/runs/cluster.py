"""Workers on a Dask cluster."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import dask
from distributed import Client, KilledWorker, as_completed

from simulator._utils import errors
from simulator._utils.errors import InputError

_QUEUED_A_WORKER = 4


def _same(value: Any) -> Any:
    return value


class ClusterPool:
    """The workers of the scheduler at `address`."""

    def __init__(self, address: str, shared: tuple[Any, ...]) -> None:
        try:
            self._client = Client(address, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            given = errors.option("scheduler", address)
            raise InputError(f"{given}: no Dask scheduler answers there ({error}).") from None
        # A bootstrap sends its data set once, which is meant.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
            # A task, unlike scattered data, is restored if its worker dies.
            self._shared = [self._client.submit(_same, each, pure=False) for each in shared]

    def answers(
        self, calls: Iterator[tuple[int, Callable[..., Any]]], meanwhile: Callable[[], None]
    ) -> Iterator[tuple[int, Any]]:
        """Yield each call's number and answer as it ends. The answer is None if its worker died."""
        numbers: dict[Any, int] = {}
        running = as_completed(loop=self._client.loop)

        def top_up() -> None:
            # Only a few calls a worker are in flight, so that memory stays flat.
            room = _QUEUED_A_WORKER * max(len(self._client.nthreads()), 1) - len(numbers)
            for number, call in islice(calls, max(room, 0)):
                future = self._client.submit(call, *self._shared, pure=False)
                numbers[future.key] = number
                running.add(future)

        top_up()
        meanwhile()
        for future in running:
            try:
                answer = future.result()
            except KilledWorker:
                answer = None
            yield numbers.pop(future.key), answer
            top_up()

    def close(self) -> None:
        self._client.close()
