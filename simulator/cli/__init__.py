"""The command line: parse, call the API, print. Heavy libraries load inside the commands."""

import io
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer
from typer.core import TyperGroup

from simulator._utils import errors
from simulator._utils.errors import InputError
from simulator.cli import data, info, simulation
from simulator.cli import data as benchmark
from simulator.cli import data as rank
from simulator.cli import simulation as power
from simulator.cli import simulation as view

# By their heading in `ptsim --help`.
COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Simulate a tournament": {
        "run": simulation.run,
        "view": view.view,
        "sweep": simulation.sweep,
        "power": power.power,
    },
    "Use real forecasts": {
        "compare": data.compare,
        "aggregate": data.aggregate,
        "rank": rank.rank,
        "twin": data.twin,
    },
    "Test a method": {
        "validate": simulation.validate,
        "benchmark": benchmark.benchmark,
        "bootstrap": data.bootstrap,
    },
    "Look things up": {
        "list": info.list_names,
        "schema": info.schema,
    },
    "Write files": {
        "init": info.init,
        "report": data.report,
        "export": data.export,
    },
}


class _GroupedCommands(TyperGroup):
    """Typer groups commands only in its Rich help, which is slower to load than the plain one."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(len(name) for name in self.commands)
        for heading, names in COMMANDS.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(limit=120)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


def _never_exits(command: Callable[..., None]) -> Callable[..., None]:
    """Commands end by returning or with `typer.Exit`. Only a user's code calls `sys.exit`, and that is no success."""

    @wraps(command)
    def guarded(**given: Any) -> None:
        try:
            command(**given)
        except SystemExit as stop:
            raise InputError(f"A plug-in called sys.exit({stop.code!r}) before the work was done.") from None

    return guarded


app = typer.Typer(
    cls=_GroupedCommands,
    help="Simulate forecasting tournaments, and compare aggregators (ways to combine forecasts) on simulated and real "
    "crowds.",
    epilog="Start with 'ptsim run quickstart'. 'ptsim COMMAND --help' gives a command's options.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.callback()(info.version)
for commands in COMMANDS.values():
    for name, command in commands.items():
        app.command(name)(_never_exits(command))


def main(arguments: list[str] | None = None) -> None:
    # A name that the terminal's encoding lacks is printed with escapes.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with errors.as_flags():
            app(arguments, prog_name="ptsim")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
