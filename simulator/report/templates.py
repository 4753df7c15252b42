"""Filling the pages' templates. Users' text is escaped."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from simulator.formatting import cells


def render(template: str, **values: Any) -> str:
    templates = Environment(loader=PackageLoader("simulator.report", "."), autoescape=True, trim_blocks=True)
    return templates.get_template(template).render(**values)


def table_view(name: str, table: pd.DataFrame, most_rows: int) -> dict[str, object]:
    return {
        "name": name,
        "columns": list(table),
        "numeric": [pd.api.types.is_numeric_dtype(values) for _, values in table.items()],
        "rows": cells(table.head(most_rows)).to_numpy().tolist(),
        "length": len(table),
    }
