"""The one error that means "fix your input", and help for wording it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

# MERGED The one error that means "mend your input", and help for wording it.


class InputError(ValueError):
    """A user's mistake. The message names the file, the row or key, and the mend.

    Examples
    --------
    >>> import simulator
    >>> simulator.load_scenario({"seasns": 2})
    Traceback (most recent call last):
    simulator._utils.errors.InputError: scenario: unknown key 'seasns'. Did you mean 'seasons'?
    """


def listing(names: Iterable[object], most: int = 12) -> str:
    shown = [str(name) for name in names]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def counted(count: int, noun: str) -> str:
    """`1 question`, or `1,200 questions`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def suggest(word: object, choices: Iterable[str]) -> str:
    """Name the nearest choice, or list them when none is near."""
    choices = list(choices)
    nearest = get_close_matches(str(word).lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {listing(choices, 45) or 'none'}."


# MERGED Options as their caller would type them: flags on the command line, arguments in Python.

_on_command_line = ContextVar("on_command_line", default=False)


@contextmanager
def as_flags(wanted: bool = True) -> Iterator[None]:
    """Messages made inside this block are for someone at the command line, or in Python if not `wanted`."""
    token = _on_command_line.set(wanted)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def on_command_line() -> bool:
    """What to give `as_flags` in another process or thread that works for this caller."""
    return _on_command_line.get()


def option(name: str, value: object = None) -> str:
    """`as_of='7d'` or `--as-of 7d`. A value of True is a switch, and None names the option alone."""
    if not _on_command_line.get():
        return name if value is None else f"{name}={value!r}"
    flag = "--" + name.replace("_", "-")
    if value is None or value is True:
        return flag
    return f"{flag} {_quoted(str(value))}"


def column_option(role: str, header: str = "NAME") -> str:
    """`columns={'time': 'day'}` or `--column time=day`."""
    if not _on_command_line.get():
        return f"columns={{{role!r}: {header!r}}}"
    return option("column", f"{role}={header}")


def column_options(roles: Mapping[str, str]) -> str:
    """A flag for each role on the command line, and one argument in Python."""
    if not _on_command_line.get():
        return option("columns", dict(roles))
    return " ".join(column_option(role, header) for role, header in roles.items())


def setting(key: str, value: str) -> str:
    """A key of the evaluation section: `end='data'` or `--set end=data`."""
    return option("set", f"{key}={value}") if _on_command_line.get() else option(key, value)


def command(name: str) -> str:
    """`simulator.compare` or `ptsim compare`."""
    return f"ptsim {name}" if _on_command_line.get() else f"simulator.{name}"


def _quoted(text: str) -> str:
    """Double quotes work in every usual shell."""
    needs_quotes = any(character in text for character in " *?<>|&;()[]!#'")
    return f'"{text}"' if needs_quotes else text
