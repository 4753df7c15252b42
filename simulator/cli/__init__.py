"""The command line: parse, call the API, print. Heavy libraries load inside the commands."""

import sys

import typer

from simulator import spelling
from simulator.cli import data, info, simulation
from simulator.errors import InputError

app = typer.Typer(
    help="Simulate forecasting tournaments, and compare aggregators on simulated and real crowds.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.callback()(info.version)
for command in (
    simulation.run,
    data.compare,
    data.aggregate,
    simulation.validate,
    simulation.sweep,
    simulation.power,
    data.bootstrap,
    data.twin,
    data.report,
    data.export,
    info.init,
    info.schema,
):
    app.command()(command)
app.command("list")(info.list_names)


def main(arguments: list[str] | None = None) -> None:
    try:
        with spelling.as_flags():
            app(arguments, prog_name="ptsim")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
