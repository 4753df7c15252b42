"""Ctrl-C reaches every process of a terminal's job. Only the command should answer it, by closing its workers."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker


@contextmanager
def deferred() -> Iterator[None]:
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
def hidden_from_children() -> Iterator[None]:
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
