"""Failures of users' classes, as errors that say whose and where."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb

from simulator.errors import InputError


def _culprit(error: BaseException, suspects: Sequence[type]) -> str:
    """The class in whose own code the error arose. If it arose in ours, any suspect may have handed us the cause."""
    innermost_first = reversed(list(walk_tb(error.__traceback__)))
    for frame, line in innermost_first:
        owner = type(frame.f_locals.get("self"))
        if owner in suspects and not _is_ours(frame.f_globals.get("__name__", "")):
            return f"{owner.__name__} failed in {frame.f_code.co_name} ({Path(frame.f_code.co_filename).name}:{line})"
    names = dict.fromkeys(suspect.__name__ for suspect in suspects)
    return f"{' or '.join(names)} failed"


def _is_ours(module: str) -> bool:
    return module.startswith("simulator.")


@contextmanager
def blamed_on(arm: str, classes: Sequence[type]) -> Iterator[None]:
    """An error in an arm with only built-in classes is a fault of ours, and passes through."""
    try:
        yield
    except (Exception, SystemExit) as error:
        suspects = [each for each in classes if not _is_ours(each.__module__)]
        if not suspects:
            raise
        reason = str(error) if isinstance(error, InputError) else repr(error)
        raise InputError(f"In arm '{arm}', {_culprit(error, suspects)}: {reason}") from error
