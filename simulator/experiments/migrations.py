"""Bringing a stored result up to today's format. This happens as it is read, and its files stay as they are."""

from typing import Any

import pandas as pd

from simulator.data.tournament import origin_of

SCORED_BY_VERSION_1 = (
    "ptsim 0.1.0 made these scores. It weighed questions equally, ranked people by their own Brier score, and scored "
    "the best individuals only on their own days. To score by today's rules, compare this folder."
)


def migrate_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest of a run or a comparison."""
    if manifest["format"] > 1:
        return manifest
    replicates = range(1, manifest["replicates"] + 1)
    is_simulation = manifest["kind"] == "run"
    origins = [origin_of(manifest["seed"], number) if is_simulation else "" for number in replicates]
    return manifest | {"origins": origins, "settings": manifest["settings"] | {"weighting": "equal"}}


def settings_to_reuse(manifest: dict[str, Any]) -> dict[str, Any]:
    """How to score a stored tournament again. Version 1's defaults misjudge real questions that close early."""
    is_simulated = "replicates/001/truth/oracle.parquet" in manifest["files"]
    outdated = ("weighting", "end") if manifest["format"] == 1 and not is_simulated else ()
    return {key: value for key, value in manifest["settings"].items() if key not in ("baseline", *outdated)}


def migrate_tables(tables: dict[str, pd.DataFrame], version: int) -> dict[str, pd.DataFrame]:
    if version > 1:
        return tables
    predictions = tables["predictions"]
    days = predictions.groupby("question")["day"].transform("nunique")
    return tables | {
        "question_scores": tables["question_scores"].assign(weight=1.0),
        "predictions": predictions.assign(weight=1 / days),
    }
