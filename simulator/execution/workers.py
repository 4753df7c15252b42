"""Running jobs here, on the local cores, or on a Dask cluster."""

import logging
import os
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import cloudpickle

from simulator import spelling
from simulator.errors import InputError
from simulator.execution import interrupts
from simulator.execution.shipping import code_fingerprint

Job = Callable[..., Any]
# A job's number, its result, and its error or "".
Outcome = tuple[int, Any, str]
KILLED = "it brought down the worker that ran it"
_QUEUED_A_WORKER = 4
# Jobs change process-wide state (thread limits, plug-in modules), so a worker's threads take turns.
_turn = threading.Lock()
_DASK_SETTINGS = {
    # By default Dask has freed memory handed back at once, and jobs then spend half their time getting it again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # Its sampling profiler interrupts a job a hundred times a second, for a dashboard that is off.
    "distributed.worker.profile.enabled": False,
    # `Workers.run` tries a dead worker's jobs again itself.
    "distributed.scheduler.allowed-failures": 0,
    # A bootstrap sends its data set once, which is meant.
    "distributed.admin.large-graph-warning-threshold": "4GB",
}


def _attempt(job: Job, expected_code: str, on_command_line: bool, *shared: Any) -> tuple[Any, str]:
    if code_fingerprint() != expected_code:
        return None, "this worker has another version of ptsim or of its libraries"
    with _turn, spelling.as_flags(on_command_line):
        try:
            return job(*shared), ""
        except InputError as error:
            return None, str(error)
        except (Exception, SystemExit) as error:
            return None, f"{type(error).__name__}: {error}"


def _call_pickled(job: bytes, *shared: Any) -> Any:
    return cloudpickle.loads(job)(*shared)


def _same(value: Any) -> Any:
    return value


def _nothing() -> None:
    pass


def _submit(
    client: Any, jobs: Mapping[int, Job], shared: Sequence[Any], meanwhile: Callable[[], None] = _nothing
) -> Iterator[Outcome]:
    """Run jobs on a cluster, keeping only a few a worker in flight so that memory stays flat."""
    from distributed import KilledWorker, as_completed

    # A task, unlike scattered data, is restored if its worker dies.
    common = [client.submit(_same, each, pure=False) for each in shared]
    waiting = iter(jobs.items())
    numbers: dict[str, int] = {}
    running = as_completed(loop=client.loop)

    def top_up() -> None:
        room = _QUEUED_A_WORKER * max(len(client.nthreads()), 1) - len(numbers)
        for number, job in islice(waiting, max(room, 0)):
            # Pickling here, and not in Dask, gives a plain error for an object that cannot travel.
            sent = partial(_call_pickled, cloudpickle.dumps(job))
            future = client.submit(_attempt, sent, code_fingerprint(), spelling.on_command_line(), *common, pure=False)
            numbers[future.key] = number
            running.add(future)

    top_up()
    meanwhile()
    for future in running:
        try:
            result, error = future.result()
        except KilledWorker:
            result, error = None, KILLED
        yield numbers.pop(future.key), result, error
        top_up()


@contextmanager
def _local_client(processes: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    started = ExitStack()
    try:
        with interrupts.deferred(), interrupts.hidden_from_children():
            cluster = LocalCluster(
                n_workers=processes,
                threads_per_worker=1,
                host="127.0.0.1",
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                # A scheduler serves HTTP even with no dashboard, and on port 8787 unless told otherwise.
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
            started.enter_context(cluster)
            client = started.enter_context(Client(cluster, set_as_default=False))
        yield client
    finally:
        with interrupts.deferred():
            started.close()


def _distant_client(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        given = spelling.option("scheduler", address)
        raise InputError(f"{given}: no Dask scheduler answers there ({error}).") from None


@dataclass(frozen=True)
class Workers:
    """`count` local processes (all cores by default), or the cluster at `scheduler`. A count of 1 is this process."""

    count: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise InputError(f"{spelling.option('workers')} must be 1 or more.")

    @property
    def cores(self) -> int:
        if self.count:
            return self.count
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1

    @contextmanager
    def _client(self, jobs: int) -> Iterator[Any]:
        import dask
        import distributed  # noqa: F401 (it adds the defaults that the settings are restored to)

        with dask.config.set(_DASK_SETTINGS):
            connection = _distant_client(self.scheduler) if self.scheduler else _local_client(min(self.cores, jobs))
            with connection as client:
                yield client

    def run(
        self, jobs: Sequence[Job], *shared: Any, meanwhile: Callable[[], None] = _nothing
    ) -> Generator[Outcome, None, None]:
        """Yield each job's number, result and error as it ends. Every job is called with `shared`.

        `meanwhile` is work for this process, while the first jobs run.
        """
        if not jobs or (self.count == 1 and not self.scheduler):
            meanwhile()
            for number, job in enumerate(jobs):
                yield number, *_attempt(job, code_fingerprint(), spelling.on_command_line(), *shared)
            return
        with self._client(len(jobs)) as client:
            suspects = []
            for number, result, error in _submit(client, dict(enumerate(jobs)), shared, meanwhile):
                if error == KILLED:
                    suspects.append(number)
                else:
                    yield number, result, error
            # Dask blames every job that was queued on a dead worker. Only a job that runs alone is surely to blame.
            for number in suspects:
                yield from _submit(client, {number: jobs[number]}, shared)
