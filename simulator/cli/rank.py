"""The command that ranks people."""

from typing import Annotated, Any

from typer import Option

import simulator
from simulator.cli import options
from simulator.cli.data import AsOf, evaluation_keys
from simulator.errors import InputError, listing
from simulator.spelling import option

ROWS_SHOWN = 20


@options.reads_data
def rank(
    reading: dict[str, Any],
    source: options.Source,
    score: Annotated[
        str, Option(help="What sets the order: skill, peer, baseline, relative-brier or adjusted-brier.")
    ] = "skill",
    top: Annotated[int, Option(min=1, help="Give each person's chance of being among this many best.")] = 10,
    as_of: AsOf = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="weighting, end or log_floor, as for compare.")
    ] = None,
    replicate: Annotated[int, Option(min=1, help="Which replicate of a run.")] = 1,
    seed: Annotated[int, Option(min=0, help="The seed of the draws behind ranges of ranks and chances.")] = 1,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    report: options.Report = True,
) -> None:
    """Rank forecasters, and say how sure the ranking is."""
    from simulator import claims
    from simulator.cli import printing
    from simulator.io.sources import title_of
    from simulator.studies.rank import SETTINGS

    given = evaluation_keys(settings)
    unknown = [name for name in given if name not in SETTINGS]
    if unknown:
        raise InputError(f"{option('set', unknown[0])} has no bearing on ranks. Choose from: {listing(SETTINGS)}.")
    if as_of:
        given["as_of"] = as_of
    with claims.given_or_free(out, f"{title_of(source)}-ranks") as out:
        result = simulator.rank(
            source,
            score=score,
            top=top,
            replicate=replicate,
            seed=seed,
            out=out,
            overwrite=overwrite,
            report=report,
            **given,
            **reading,
        )
    printing.notes(result.notes)
    for arm in result.by_arm().values():
        printing.table(arm.summary(), arm.heading(), most=ROWS_SHOWN)
    page = f" and {out / 'report.html'}" if report else ""
    printing.sentences([*result.findings(), f"Written to {out / 'leaderboard.csv'}{page}"])
