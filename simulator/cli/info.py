"""Commands that describe what there is."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simulator import __version__
from simulator.cli import options


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ptsim {__version__}")
        raise typer.Exit


def version(
    _: Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    pass


def list_names() -> None:
    """List the bundled scenarios and sweeps, the named data sets and the aggregators."""
    from simulator.cli import printing
    from simulator.studies.catalogue import catalogue

    for kind, rows in catalogue().groupby("kind", sort=False):
        printing.table(rows.drop(columns="kind").rename(columns={"name": kind}))


def init(
    file: Annotated[Path, Argument(help="The file to write.")] = Path("scenario.yaml"),
    source: Annotated[str, Option("--from", help="The bundled scenario or sweep to copy.")] = "quickstart",
    overwrite: options.Overwrite = False,
) -> None:
    """Write a commented scenario or sweep to edit."""
    from simulator.studies.catalogue import init as write

    print(f"Written to {file}. Run it with: ptsim {write(file, source, overwrite)} {file}")


def schema(
    sweep: Annotated[bool, Option("--sweep", help="The keys of a sweep file instead.")] = False,
    as_json: Annotated[bool, Option("--json", help="As JSON Schema, for editors.")] = False,
) -> None:
    """Show every scenario key, with its default and its meaning."""
    from simulator.model.scenario.reference import schema as keys
    from simulator.model.scenario.schema import Scenario
    from simulator.studies.sweep.design import Sweep

    if as_json:
        print(json.dumps((Sweep if sweep else Scenario).model_json_schema(), indent=2))
        return
    for row in keys(Sweep if sweep else Scenario).itertuples():
        print(f"{row.key}: {row.default}\n    {row.description}")
