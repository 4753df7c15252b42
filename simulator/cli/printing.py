"""Tables and sentences for the terminal. Users' text is printed as it is."""

from collections.abc import Iterable

import pandas as pd

from simulator.evaluation.lineup import YARDSTICKS
from simulator.evaluation.result import Result
from simulator.evaluation.verdict import verdict
from simulator.report.text import cells, with_interval


def table(frame: pd.DataFrame, title: str = "", digits: int = 3, most: int | None = None) -> None:
    shown = cells(frame.head(most), digits)
    columns = []
    for name in shown:
        texts = [str(name), *shown[name]]
        width = max(map(len, texts))
        align = str.rjust if pd.api.types.is_numeric_dtype(frame[name]) else str.ljust
        header, *values = [align(text, width) for text in texts]
        columns.append([header, "-" * width, *values])
    print()
    if title:
        print(title)
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())
    if len(frame) > len(shown):
        print(f"... and {len(frame) - len(shown):,} more rows")


def sentences(lines: Iterable[str], bullet: str = "") -> None:
    shown = [bullet + line for line in lines]
    if shown:
        print("", *shown, sep="\n")


def notes(lines: Iterable[str]) -> None:
    sentences(lines, "- ")


def scores(result: Result) -> None:
    rows = result.scores.assign(person=result.scores["aggregator"].isin(YARDSTICKS)).sort_values(["person", "brier"])
    is_baseline = (rows["arm"] == result.baseline[0]) & (rows["aggregator"] == result.baseline[1])
    right = (rows["accuracy"] * rows["n_questions"]).round(1)
    once = result.replicates == 1 and result.tables["question_scores"]["days"].max() == 1
    shown = {
        "arm": rows["arm"],
        "aggregator": rows["aggregator"],
        "Brier 0-2": rows["brier"],
        "Brier 0-1": rows["brier_half"],
    }
    if once:
        shown["correct"] = right.map("{:g}".format) + " of " + rows["n_questions"].astype(str)
    else:
        shown["accuracy"] = rows["accuracy"]
    if rows["regret"].notna().any():
        shown["regret 0-2"] = rows["regret"]
    difference = with_interval(rows, "difference").mask(is_baseline, "baseline")
    shown["difference 0-2 [95%]"] = difference.mask(rows["error"] != "", "FAILED")
    replicates = f", {result.replicates} replicates" if result.replicates > 1 else ""
    table(
        pd.DataFrame(shown),
        f"{result.title} ({result.protocol}{replicates}); lower Brier is better",
        digits=5 if once else 3,
    )
    notes(note for note in result.caveats() if result.truth or note not in result.tournament.notes)
    sentences(verdict(result))
    if "uncertainty" in result.tables:
        spread = result.tables["uncertainty"]
        table(
            spread[["arm", "aggregator", "procedure", "brier_mean", "brier_sd", "brier_low", "brier_high"]],
            "Without refitting (Brier 0 to 2)",
        )
