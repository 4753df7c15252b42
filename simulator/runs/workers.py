"""Running jobs here, on the local cores, or on a Dask cluster.

Local workers are forked from a server that has imported ptsim, so only the server is slow to start, and only once.
Forking the caller itself is not safe, as it may have threads. This module imports little, so that a command can start
the server before its own imports.

Ctrl-C reaches every process of a terminal's job. Only the command answers it, by closing its workers.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle

from simulator._utils import errors
from simulator._utils.errors import InputError

Job = Callable[..., Any]
# A job's number, its result, and its error or "".
Outcome = tuple[int, Any, str]

# As in Python's own default: Windows cannot fork, and macOS cannot do so safely.
_CAN_FORK = sys.platform not in ("win32", "darwin")
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_QUEUED_A_WORKER = 4
KILLED = "it brought down the worker that ran it"
# About how long local workers take to get ready.
_SECONDS_TO_START = 2
# Jobs change process-wide state (thread limits, plug-in modules), so a worker's threads take turns.
_turn = threading.Lock()


@contextmanager
def _deferring_ctrl_c() -> Iterator[None]:
    """Hold Ctrl-C until the block ends, for work that cannot be left half done."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received = []
    handler = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if received:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def _hiding_ctrl_c() -> Iterator[None]:
    """Processes started in this block never see Ctrl-C, and nor do those that they go on to start."""
    if sys.platform == "win32":
        yield
        return
    # multiprocessing starts this helper along with its first process, and doing so unblocks the signal.
    resource_tracker.ensure_running()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _set_environment(variables: Mapping[str, str]) -> None:
    os.environ.update(variables)
    for name in set(os.environ) - set(variables):
        del os.environ[name]


@contextmanager
def _starting_processes() -> Iterator[None]:
    """Processes started in this block use one thread, import from where this one does, and never see Ctrl-C."""
    own = dict(os.environ)
    os.environ.update(_ONE_THREAD, PYTHONPATH=os.pathsep.join(map(str, sys.path)), PYTHONSAFEPATH="1")
    try:
        with _hiding_ctrl_c():
            yield
    finally:
        _set_environment(own)


def start_server() -> bool:
    """Start the fork server unless it is running, and do not wait for it. Return whether there is one."""
    if _CAN_FORK:
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(["simulator.runs.preload"])
        # Its socket cannot be made in a temporary folder with a long path.
        with suppress(OSError), _starting_processes():
            forkserver.ensure_running()
            return True
    return False


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _serve(caller: Connection, environment: Mapping[str, str]) -> None:
    """A worker's life: take the arguments that all calls share, and then answer one call after another."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # The server may be older than a change to the caller's environment.
    _set_environment(environment)
    with suppress(EOFError, ConnectionError):
        caller.send("ready")
        shared = caller.recv()
        while True:
            call = caller.recv()
            answer = call(*shared)
            sys.stdout.flush()
            caller.send(answer)


class LocalPool:
    """A pool of up to `size` local workers, each at the far end of a pipe.

    The standard library's pools cannot stop a running job, and lose every job or hang when one worker dies.
    """

    def __init__(self, size: int, shared: tuple[Any, ...]) -> None:
        self._size = size
        self._shared = shared
        self._workers: dict[Any, multiprocessing.Process] = {}

    def _launch(self) -> Connection:
        context: Any = multiprocessing.get_context("forkserver" if start_server() else "spawn")
        pipe, far_end = context.Pipe()
        worker = context.Process(target=_serve, args=(far_end, os.environ | _ONE_THREAD), daemon=True)
        with far_end, _starting_processes():
            worker.start()
            self._workers[pipe] = worker
        return pipe

    def _fill(self) -> None:
        """Start the workers that are missing, and wait until they are ready."""
        launched = [self._launch() for _ in range(self._size - len(self._workers))]
        try:
            for pipe in launched:
                pipe.recv()
                pipe.send(self._shared)
        except (EOFError, OSError):
            advice = f"""call ptsim under 'if __name__ == "__main__":', or pass {errors.option("workers", 1)}"""
            raise InputError(f"A worker could not start. In a script, {advice}.") from None

    def _stop(self, pipe: Any) -> None:
        worker = self._workers.pop(pipe)
        worker.kill()
        worker.join()
        pipe.close()

    def _answer(self, pipe: Any) -> Any:
        try:
            return pipe.recv()
        except (EOFError, OSError):
            self._stop(pipe)
            return None

    def answers(self, calls: Iterator[tuple[int, Job]], meanwhile: Callable[[], None]) -> Iterator[tuple[int, Any]]:
        """Yield each call's number and answer as it ends. The answer is None if its worker died."""
        running: dict[Any, int] = {}

        def top_up() -> None:
            for number, call in islice(calls, self._size - len(running)):
                self._fill()
                idle = next(pipe for pipe in self._workers if pipe not in running)
                running[idle] = number
                # A worker that died while it was idle is noticed when its answer is read.
                with suppress(ConnectionError):
                    idle.send(call)

        top_up()
        meanwhile()
        while running:
            pipe = wait(list(running))[0]
            finished = running.pop(pipe), self._answer(pipe)
            top_up()
            yield finished

    def close(self) -> None:
        with _deferring_ctrl_c():
            for pipe in list(self._workers):
                self._stop(pipe)


def _same(value: Any) -> Any:
    return value


class ClusterPool:
    """The workers of the Dask scheduler at `address`."""

    def __init__(self, address: str, shared: tuple[Any, ...]) -> None:
        import dask  # It is slow to load.
        from distributed import Client

        try:
            self._client = Client(address, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            given = errors.option("scheduler", address)
            raise InputError(f"{given}: no Dask scheduler answers there ({error}).") from None
        # A bootstrap sends its data set once, which is meant.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
            # A task, unlike scattered data, is restored if its worker dies.
            self._shared = [self._client.submit(_same, each, pure=False) for each in shared]

    def answers(self, calls: Iterator[tuple[int, Job]], meanwhile: Callable[[], None]) -> Iterator[tuple[int, Any]]:
        """Yield each call's number and answer as it ends. The answer is None if its worker died."""
        from distributed import KilledWorker, as_completed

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


def _own_code() -> str:
    from simulator.runs.shipping import code_fingerprint  # It loads pandas.

    return code_fingerprint()


def _attempt(job: Job, expected_code: str, on_command_line: bool, *shared: Any) -> tuple[Any, str]:
    if _own_code() != expected_code:
        return None, "this worker has another version of ptsim or of its libraries"
    with _turn, errors.as_flags(on_command_line):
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
        yield number, partial(_attempt, job, _own_code(), errors.on_command_line())


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Workers:
    """Where jobs run: in `count` local processes, by default one a core, or on the cluster at `scheduler`.

    A count of 1 is this process.
    """

    count: int | None = None
    scheduler: str | None = None
    _created: float = field(default_factory=time.monotonic, init=False)

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise InputError(f"{errors.option('workers')} must be 1 or more.")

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

    def run(
        self, jobs: Sequence[Job], *shared: Any, meanwhile: Callable[[], None] = _nothing
    ) -> Generator[Outcome, None, None]:
        """Yield each job's number, result and error as it ends. Every job is called with `shared`.

        `meanwhile` is work for this process, while the first jobs run.
        """
        if not jobs or self.are_here:
            meanwhile()
            for number, job in enumerate(jobs):
                yield number, *_attempt(job, _own_code(), errors.on_command_line(), *shared)
            return
        pool = ClusterPool(self.scheduler, shared) if self.scheduler else LocalPool(min(self.cores, len(jobs)), shared)
        with closing(pool):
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
