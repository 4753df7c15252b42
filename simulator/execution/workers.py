"""Running jobs here, on the local cores, or on a Dask cluster."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import cloudpickle

from simulator import spelling
from simulator.errors import InputError
from simulator.execution.local import LocalPool, start_server, usable_cores
from simulator.execution.shipping import code_fingerprint

if TYPE_CHECKING:
    from simulator.execution.cluster import ClusterPool

Job = Callable[..., Any]
# A job's number, its result, and its error or "".
Outcome = tuple[int, Any, str]
KILLED = "it brought down the worker that ran it"
# About how long local workers take to get ready.
_SECONDS_TO_START = 2
# Jobs change process-wide state (thread limits, plug-in modules), so a worker's threads take turns.
_turn = threading.Lock()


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


def _calls(jobs: Sequence[Job], numbers: Iterable[int]) -> Iterator[tuple[int, Job]]:
    """These jobs as a worker is to attempt them, each after its number."""
    for number in numbers:
        # Pickling here, and not in the pool, gives a plain error for an object that cannot travel.
        job = partial(_call_pickled, cloudpickle.dumps(jobs[number]))
        yield number, partial(_attempt, job, code_fingerprint(), spelling.on_command_line())


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Workers:
    """`count` local processes (all cores by default), or the cluster at `scheduler`. A count of 1 is this process."""

    count: int | None = None
    scheduler: str | None = None
    _created: float = field(default_factory=time.monotonic, init=False)

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise InputError(f"{spelling.option('workers')} must be 1 or more.")

    @property
    def cores(self) -> int:
        return self.count or usable_cores()

    @property
    def are_here(self) -> bool:
        """Whether jobs run in this process."""
        return self.cores == 1 and not self.scheduler

    @property
    def should_take_over(self) -> bool:
        """Whether to hand over work that this process could go on with: they were asked for, or are ready by now."""
        are_ready = time.monotonic() > self._created + _SECONDS_TO_START
        return not self.are_here and (self.count is not None or are_ready)

    def prepare(self) -> None:
        """Begin what makes local workers slow to start, while this process goes on."""
        if self.cores > 1 and not self.scheduler:
            start_server()

    def _pool(self, jobs: int, shared: tuple[Any, ...]) -> "LocalPool | ClusterPool":
        if not self.scheduler:
            return LocalPool(min(self.cores, jobs), shared)
        from simulator.execution.cluster import ClusterPool  # Dask is slow to load.

        return ClusterPool(self.scheduler, shared)

    def run(
        self, jobs: Sequence[Job], *shared: Any, meanwhile: Callable[[], None] = _nothing
    ) -> Generator[Outcome, None, None]:
        """Yield each job's number, result and error as it ends. Every job is called with `shared`.

        `meanwhile` is work for this process, while the first jobs run.
        """
        if not jobs or self.are_here:
            meanwhile()
            for number, job in enumerate(jobs):
                yield number, *_attempt(job, code_fingerprint(), spelling.on_command_line(), *shared)
            return
        with closing(self._pool(len(jobs), shared)) as pool:
            suspects = []
            for number, answer in pool.answers(_calls(jobs, range(len(jobs))), meanwhile):
                if answer:
                    result, error = answer
                    yield number, result, error
                else:
                    suspects.append(number)
            # Other jobs may have taken the memory, or shared the worker. Only a job that runs alone is surely to blame.
            for number in suspects:
                [(_, answer)] = pool.answers(_calls(jobs, [number]), _nothing)
                result, error = answer or (None, KILLED)
                yield number, result, error
