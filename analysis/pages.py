"""Writing results into the docs. A page marks each generated block as <!-- name --> ... <!-- /name -->."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simulator._utils.formatting import cells
from simulator.evaluation.statistics import mean_estimate

DOCS = Path(__file__).resolve().parents[1] / "docs"
REAL_SETS = ("replication-markets", "general-knowledge", "replicats", "forecastbench")


def markdown(table: pd.DataFrame, digits: int = 3) -> str:
    """Unlike users' text, these cells may hold Markdown of their own."""
    rule = ["---:" if pd.api.types.is_numeric_dtype(values) else "---" for _, values in table.items()]
    rows = [[str(name) for name in table], rule, *cells(table, digits).to_numpy().tolist()]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows)


def interval(value: float, low: float, high: float, digits: int = 3) -> str:
    return f"{value:z.{digits}f} ({low:z.{digits}f} to {high:z.{digits}f})"


def mean_with_interval(values: ArrayLike, digits: int = 3) -> str:
    estimate = mean_estimate(np.asarray(values))
    return interval(estimate.value, estimate.low, estimate.high, digits)


def fill(page: str, block: str, content: pd.DataFrame | str, digits: int = 3) -> None:
    text = content if isinstance(content, str) else markdown(content, digits)
    marked = f"<!-- {block} -->\n{text}\n<!-- /{block} -->"
    path = DOCS / page
    old = path.read_text("utf-8") if path.exists() else ""
    new, found = re.subn(f"<!-- {block} -->.*?<!-- /{block} -->", lambda _: marked, old, flags=re.DOTALL)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(new if found else f"{old}\n{marked}\n", "utf-8")
    print(f"\n{page}: {block}\n{text}", flush=True)


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all of them."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
