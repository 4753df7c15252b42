"""Progress bars that any layer can feed and only the command line shows."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")
_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Show the progress of everything inside on standard error."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    console = Console(stderr=True)
    display = Progress(
        *columns, TimeRemainingColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    with nullcontext() if display.disable else display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items, and count them on a bar if progress is being shown."""
    display = _display.get()
    if display is None:
        yield from items
        return
    bar = display.add_task(description, total=len(items) if isinstance(items, Sized) else total)
    task = display.tasks[-1]
    first_end = last_line = 0.0
    try:
        for item in items:
            yield item
            display.advance(bar)
            elapsed = task.elapsed or 0
            if task.completed == 1:
                # The first item also waits for imports and compiling, so the pace is taken from its end.
                first_end = last_line = elapsed
            # A log file cannot show a bar, so it gets a line now and then.
            if display.disable and elapsed > last_line + 15 and task.total:
                last_line = elapsed
                left = (elapsed - first_end) / (task.completed - 1) * (task.total - task.completed)
                line = f"{description}: {task.completed:.0f} of {task.total:.0f}, about {left:.0f} s left"
                display.console.print(line, markup=False, highlight=False)
    finally:
        display.remove_task(bar)
