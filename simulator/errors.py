"""The one error that means "mend your input", and help for wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A user's mistake. The message names the file, the row or key, and the mend.

    Examples
    --------
    >>> import simulator
    >>> simulator.load_scenario({"seasns": 2})
    Traceback (most recent call last):
    simulator.errors.InputError: scenario: unknown key 'seasns'. Did you mean 'seasons'?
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
