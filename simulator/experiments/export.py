"""A tournament as plain tables that `compare` reads back."""

import json
import shlex
from pathlib import Path
from typing import Any

from simulator.errors import InputError
from simulator.experiments.folder import is_result, load_replicate
from simulator.experiments.manifest import read_manifest
from simulator.experiments.publishing import draft_of, is_vacant, publish
from simulator.experiments.sources import TABLES, Source, read
from simulator.output import write_table
from simulator.scenario.methods import Settings
from simulator.spelling import option

FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl")
EXCEL_ROWS = 1_048_575


def _options_text(options: tuple[str, ...]) -> str:
    return json.dumps(options, ensure_ascii=False) if any("|" in name for name in options) else "|".join(options)


def export(source: Source, out: str | Path, replicate: int = 1, format: str = "csv", **reading: Any) -> str:
    """Write forecasts, questions, prices and orders into a new folder. Return the command that scores them."""
    out = Path(out)
    stored = is_result(source)
    if not is_vacant(out):
        raise InputError(f"{out} exists. Export into a new or empty folder.")
    if format not in FORMATS:
        raise InputError(f"{option('format')} must be one of {', '.join(FORMATS)}.")
    tournament = read(source, **reading)
    if stored and replicate != 1:
        tournament = load_replicate(Path(str(source)), replicate)[0]
    tables = tournament.tables()
    questions = tournament.questions
    status = questions["voided"].map({True: "voided", False: None})
    tables["questions"] = questions.assign(options=questions["options"].map(_options_text), status=status).drop(
        columns="voided"
    )
    if format == "xlsx" and max(len(tables[name]) for name in TABLES) > EXCEL_ROWS:
        raise InputError(f"An Excel sheet holds {EXCEL_ROWS:,} rows at most. Use {option('format', 'csv')}.")
    with draft_of(out) as draft:
        for name in TABLES:
            table = tables[name]
            if len(table):
                columns = [column for column in table if column == "price" or table[column].notna().any()]
                write_table(draft / f"{name}.{format}", table[columns])
        publish(draft, out)

    command = ["ptsim", "compare", str(out)]
    if stored:
        manifest = read_manifest(Path(str(source)))
        changed = Settings(**manifest["settings"]).model_dump(exclude_defaults=True)
        command += ["--seed", str(manifest["seed"])]
        for name, value in changed.items():
            command += ["--set", f"{name}={value}"]
    return shlex.join(command)
