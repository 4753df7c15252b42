"""One command at a time writes a destination: it claims that before its first check, and until its last write."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from inspect import signature
from itertools import count
from pathlib import Path
from typing import ParamSpec, TypeVar

from filelock import Timeout

from simulator.errors import InputError
from simulator.scratch import PREFIX, clear_leftovers, errors_naming, holding, is_vacant, lock_file

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_already_claimed: ContextVar[tuple[Path, ...]] = ContextVar("already_claimed", default=())


class InUse(InputError):
    """Another command has claimed the destination."""


@contextmanager
def _made_if_needed(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. Those that were made, and stay empty, are removed again."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        for path in missing:
            with suppress(OSError):
                path.rmdir()


def _claim_on(name: str) -> str:
    """The same hidden name in every process, and short however long the destination's is."""
    return PREFIX + hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _lock(target: Path, held: ExitStack) -> None:
    """A folder's lock goes inside it, as its parent may be read-only. Until it exists, the lock goes beside it."""
    held.enter_context(_made_if_needed(target.parent))
    clear_leftovers(target.parent)
    beside = target.parent / _claim_on(target.name)
    if not target.is_dir() or lock_file(beside).exists():
        held.enter_context(holding(beside))
    if target.is_dir():
        held.enter_context(holding(target / _claim_on(".")))
        clear_leftovers(target)


@contextmanager
def claimed(destination: Path) -> Iterator[None]:
    """Keep every other command from writing this file or folder, and clear away what killed ones left there."""
    target = Path(os.path.realpath(destination))
    is_device = destination.exists() and not (destination.is_file() or destination.is_dir())
    if is_device or target in _already_claimed.get():
        yield
        return
    with ExitStack() as held:
        with errors_naming(destination):
            try:
                _lock(target, held)
            except Timeout:
                mend = "Wait for it to end, or choose another name."
                raise InUse(f"Another ptsim command is writing {destination}. {mend}") from None
        token = _already_claimed.set((*_already_claimed.get(), target))
        held.callback(_already_claimed.reset, token)
        yield


def claims_out(command: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Have a command claim its argument `out`, if that is given, for as long as it runs."""

    @wraps(command)
    def claiming(*positional: Arguments.args, **named: Arguments.kwargs) -> Returned:
        out = signature(command).bind(*positional, **named).arguments.get("out")
        if not out:
            return command(*positional, **named)
        with claimed(Path(out)):
            return command(*positional, **named)

    return claiming


@contextmanager
def given_or_free(out: Path | None, name: str, file: str = "") -> Iterator[Path]:
    """Yield `out`. Without it, claim `runs/NAME`, numbered if that is taken, and yield that or a `file` in it."""
    if out:
        yield out
        return
    for number in count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        if not is_vacant(folder):
            continue
        with ExitStack() as held:
            try:
                held.enter_context(claimed(folder))
            except InUse:
                continue
            # Another command may have finished there just before the claim.
            if is_vacant(folder):
                yield folder / file
                return
