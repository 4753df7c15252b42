"""The command that sizes a tournament."""

from pathlib import Path
from typing import Annotated

from typer import Option

import simulator
from simulator.cli import options
from simulator.spelling import option


def power(
    scenario: options.Scenario,
    between: Annotated[tuple[str, str] | None, Option(metavar="A B", help="Two sides, each ARM/AGGREGATOR.")] = None,
    top: Annotated[int | None, Option(min=1, help="Ask instead how many questions find this many best people.")] = None,
    arm: Annotated[str | None, Option(help="The poll in which to find them. By default, the first.")] = None,
    questions: Annotated[
        str | None, Option(help="Numbers of questions, with commas. By default, half to 4 times the scenario's.")
    ] = None,
    forecasters: Annotated[str | None, Option(help="Sizes of each side's arm, with commas.")] = None,
    replicates: Annotated[int, Option(min=2, help="Tournaments at each size.")] = 100,
    overrides: options.Set = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
) -> None:
    """Find how many questions or forecasters detect a difference, or find the best people."""
    from simulator import progress
    from simulator.cli import printing
    from simulator.scenario.loading import parse_overrides

    question = "power" if top is None else f"top-{top}"
    out = out or Path("runs", f"{Path(scenario).stem}-{question}")
    with progress.shown():
        result = simulator.power(
            scenario,
            between,
            top=top,
            arm=arm,
            questions=options.whole_numbers(questions, option("questions")),
            forecasters=options.whole_numbers(forecasters, option("forecasters")),
            replicates=replicates,
            overrides=parse_overrides(overrides or ()),
            out=out,
            workers=workers,
            scheduler=scheduler,
        )
    printing.table(result.summary(), result.heading())
    printing.notes(result.notes)
    printing.sentences([*result.findings(), f"Written to {out}"])
