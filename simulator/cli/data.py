"""Commands that read data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import simulator
from simulator.cli import options

AsOf = Annotated[
    str | None, Option(metavar="WHEN", help="Score one day a question: 2024-06-30, 7d before the close, or final.")
]


def evaluation_keys(pairs: list[str] | None) -> dict[str, Any]:
    """The values given with --set, with or without their section's name."""
    from simulator.scenario.loading import parse_overrides

    return {name.removeprefix("evaluation."): value for name, value in parse_overrides(pairs or ()).items()}


def _settings(pairs: list[str] | None) -> dict[str, Any]:
    from simulator.evaluation.settings import Settings
    from simulator.sections import checked

    return checked(Settings, evaluation_keys(pairs), "--set").model_dump(exclude_unset=True)


@options.reads_data
def compare(
    reading: dict[str, Any],
    source: options.Source,
    aggregators: options.Aggregators = None,
    protocol: Annotated[str | None, Option(help="walk-forward, prior-season, holdout or kfold.")] = None,
    as_of: AsOf = None,
    baseline: options.Baseline = None,
    bootstrap: Annotated[int | None, Option(help="Resample the forecasters this often, without refitting.")] = None,
    initialisations: Annotated[int | None, Option(help="Train each network this often.")] = None,
    settings: options.SetEvaluation = None,
    seed: Annotated[int | None, Option(min=0, help="The seed of splits and resamples.")] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    report: options.Report = True,
) -> None:
    """Score aggregators on resolved questions, out of sample."""
    from simulator import claims, progress
    from simulator.cli import printing
    from simulator.io.sources import title_of

    named = {
        "protocol": protocol,
        "as_of": as_of,
        "baseline": baseline,
        "bootstrap": bootstrap,
        "initialisations": initialisations,
    }
    given: dict[str, Any] = _settings(settings) | {name: value for name, value in named.items() if value is not None}
    with claims.given_or_free(out, title_of(source)) as out, progress.shown():
        result = simulator.compare(
            source, aggregators, seed=seed, out=out, overwrite=overwrite, report=report, **given, **reading
        )
    printing.scores(result)
    printing.sentences([f"Written to {out / 'report.html' if report else out}"])


@options.reads_data
def aggregate(
    reading: dict[str, Any],
    source: options.Source,
    aggregators: options.Aggregators = None,
    as_of: Annotated[str | None, Option(metavar="DATE", help="Use only what was known at the end of this day.")] = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Measure change from a date, or from days ago. By default, 7d.")
    ] = None,
    history: Annotated[bool, Option(help="Work out each earlier day's probabilities, and the change.")] = True,
    resamples: Annotated[
        int | None,
        Option(min=0, help="Refits behind each interval; 0 for none. By default 30, or fewer on large data."),
    ] = None,
    seed: options.Seed = 1,
    out: Annotated[
        Path | None, Option(help="A .csv, .tsv, .xlsx, .parquet or .jsonl file. By default, under runs/.")
    ] = None,
    page: Annotated[Path | None, Option(help="An .html file for a page of charts, with the leaderboard.")] = None,
    save_fit: Annotated[Path | None, Option(help="An .npz file for the fit, to give as an aggregator later.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Give probabilities for the open questions, learning from the resolved ones."""
    from simulator import claims, progress
    from simulator.cli import printing
    from simulator.evaluation.ranking.result import SCORES
    from simulator.io.sources import title_of

    with claims.given_or_free(out, f"{title_of(source)}-open", "probabilities.csv") as out, progress.shown():
        result = simulator.aggregate(
            source,
            aggregators or "auto",
            as_of=as_of,
            since=since,
            history=history,
            resamples=resamples,
            seed=seed,
            out=out,
            page=page,
            save_fit=save_fit,
            overwrite=overwrite,
            **reading,
        )
    printing.notes(result.notes)
    printing.table(result.summary(), result.heading(), most=20)
    if len(result.leaderboard):
        printing.table(
            result.leaderboard,
            f"Leaderboard by {SCORES['skill'].title}; higher is better",
            most=10,
        )
    printing.sentences([f"Written to {', '.join(map(str, result.files))}"])


@options.reads_data
def bootstrap(
    reading: dict[str, Any],
    source: Annotated[str, Argument(help="A scenario, or anything that compare reads.")],
    aggregators: options.Aggregators = None,
    resamples: Annotated[int, Option(min=2, help="Resamples of forecasters and questions.")] = 100,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A key of the scenario or, for data, of its evaluation section."),
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
) -> None:
    """Resample forecasters and questions, refitting each time. The same command resumes."""
    from simulator import progress
    from simulator.cli import printing
    from simulator.scenario.loading import parse_overrides

    out = out or Path("runs", f"{Path(source).stem}-bootstrap")
    changes = parse_overrides(overrides or ())
    with progress.shown():
        result = simulator.bootstrap(
            source, aggregators, resamples, overrides=changes, out=out, workers=workers, scheduler=scheduler, **reading
        )
    printing.table(result.scores, result.heading())
    printing.table(result.differences, "Each method less a rival", most=30)
    printing.notes(result.notes)
    printing.sentences([f"Written to {out}"])


@options.reads_data
def twin(
    reading: dict[str, Any],
    source: options.Source,
    out: Annotated[Path, Option(help="The scenario file to write.")] = Path("twin.yaml"),
    as_of: AsOf = None,
    shows_crowd: Annotated[
        bool, Option("--shows-crowd", help="The poll's members saw each other's forecasts.")
    ] = False,
    seed: options.Seed = 1,
    overwrite: options.Overwrite = False,
    rounds: Annotated[int, Option(min=0, help="Rounds of the search. More give a closer fit.")] = 3,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit a scenario to a real crowd, or to its own published figures."""
    from simulator import progress
    from simulator.cli import printing
    from simulator.formatting import as_quantities

    with progress.shown():
        result = simulator.twin(
            source,
            out,
            as_of=as_of,
            shows_crowd=shows_crowd,
            seed=seed,
            overwrite=overwrite,
            rounds=rounds,
            workers=workers,
            scheduler=scheduler,
            **reading,
        )
    printing.table(result.statistics, "Real against simulated")
    ranges = {name: as_quantities(result.parameters[name].round(3)) for name in ("value", "low", "high")}
    printing.table(result.parameters.assign(**ranges), "Fitted parameters, with rough 95% ranges")
    printing.notes(result.notes)
    printing.sentences([f"Written to {out}. Try: ptsim run {out}"])


def report(
    folder: Annotated[Path, Argument(help="The folder of a run, a comparison, a sweep or a benchmark.")],
) -> None:
    """Rebuild report.html, with its tables and figures."""
    print(f"Written to {simulator.rebuild_report(folder)}")


@options.reads_data
def export(
    reading: dict[str, Any],
    source: options.Source,
    out: Annotated[Path, Option(help="A new folder.")],
    replicate: Annotated[int, Option(min=1, help="Which replicate of a run.")] = 1,
    format: Annotated[str, Option(help="csv, tsv, xlsx, parquet or jsonl.")] = "csv",
) -> None:
    """Write a run or a data set as plain tables."""
    command = simulator.export(source, out, replicate=replicate, format=format, **reading)
    print(f"Written to {out}. To score it: {command}")
