"""Worker processes on this machine.

They are forked from a server that has imported ptsim, so only the server is slow to start, and only once. Forking the
caller itself is not safe, as it may have threads. This module is light, so that a command can start the server
before its own imports.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any

from simulator import spelling
from simulator.errors import InputError
from simulator.execution import interrupts

# As in Python's own default: Windows cannot fork, and macOS cannot do so safely.
_CAN_FORK = sys.platform not in ("win32", "darwin")
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def usable_cores() -> int:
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
        with interrupts.hidden_from_children():
            yield
    finally:
        _set_environment(own)


def start_server() -> bool:
    """Start the fork server unless it is running, and do not wait for it. Return whether there is one."""
    if _CAN_FORK:
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(["simulator.execution.preload"])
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
    """Up to `size` workers, each at the far end of a pipe.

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
            mend = f"""call ptsim under 'if __name__ == "__main__":', or pass {spelling.option("workers", 1)}"""
            raise InputError(f"A worker could not start. In a script, {mend}.") from None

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

    def answers(
        self, calls: Iterator[tuple[int, Callable[..., Any]]], meanwhile: Callable[[], None]
    ) -> Iterator[tuple[int, Any]]:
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
        with interrupts.deferred():
            for pipe in list(self._workers):
                self._stop(pipe)
