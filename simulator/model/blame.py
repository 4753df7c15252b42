"""Failures of users' classes, as errors that say whose and where."""

from collections.abc import Sequence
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


class Blame:
    """A context for whatever may run a user's code in an arm. With only built-in classes, an error passes through."""

    def __init__(self, arm: str, classes: Sequence[type]) -> None:
        self.arm = arm
        self.suspects = [each for each in classes if not _is_ours(each.__module__)]

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.suspects and isinstance(error, Exception | SystemExit):
            reason = str(error) if isinstance(error, InputError) else repr(error)
            raise InputError(f"In arm '{self.arm}', {_culprit(error, self.suspects)}: {reason}") from error
