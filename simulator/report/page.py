"""report.html: one file that needs no network, with each table also as CSV and each figure as SVG."""

import base64
import io
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from simulator import __version__
from simulator.evaluation.result import Result
from simulator.evaluation.verdict import verdict
from simulator.formatting import cells
from simulator.output import write_table, write_text
from simulator.progress import track
from simulator.report.drawing import Section, house_style

# Longer tables are folded away, and cut at the second length; their CSV files are whole.
OPEN_ROWS, MOST_ROWS = 24, 1000


def report_sections(result: Result) -> list[Section]:
    """The analyses that this result can support, each with pandas tables and matplotlib figures."""
    from simulator.report import calibration, comparison, people, sensitivity, stages, timing, truth
    from simulator.report.study import Study

    builders = (
        comparison.ranking,
        comparison.ladder,
        stages.stages,
        comparison.scoring_rules,
        calibration.calibration,
        calibration.decomposition,
        calibration.discrimination,
        timing.over_time,
        sensitivity.sensitivity,
        sensitivity.crowd_size,
        people.participation,
        stages.fitted_parameters,
        stages.trajectories,
        truth.regret_split,
        truth.skill_recovery,
        timing.story,
        people.leaderboards,
        people.questions,
    )
    study = Study(result)
    with house_style():
        return [
            section for build in track(builders if study.arms else builders[:1], "Report") if (section := build(study))
        ]


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    with house_style():
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def _table_view(name: str, table: pd.DataFrame) -> dict[str, object]:
    numeric = [pd.api.types.is_numeric_dtype(values) for _, values in table.items()]
    rows = cells(table.head(MOST_ROWS)).to_numpy().tolist()
    return {
        "name": name,
        "columns": list(table),
        "numeric": numeric,
        "rows": rows,
        "length": len(table),
        "open": len(table) <= OPEN_ROWS or name in ("ranking", "scoring_rules"),
    }


def write_page(folder: Path, title: str, finding: list[str], notes: list[str], sections: list[Section]) -> Path:
    views = []
    for section in track(sections, "Figures"):
        images = []
        for name, figure in section.figures.items():
            write_text(folder / "figures" / f"{name}.svg", svg := as_svg(figure))
            images.append({"name": name, "data": base64.b64encode(svg.encode()).decode()})
        for name, table in section.tables.items():
            write_table(folder / "tables" / f"{name}.csv", table)
        tables = [_table_view(name, table) for name, table in section.tables.items() if len(table)]
        views.append({"title": section.title, "text": section.text, "images": images, "tables": tables})
    template = Environment(
        loader=PackageLoader("simulator.report", "."), autoescape=True, trim_blocks=True
    ).get_template("page.html")
    write_text(
        folder / "report.html",
        template.render(title=title, finding=finding, notes=notes, sections=views, version=__version__),
    )
    return folder / "report.html"


def write_report(result: Result, folder: Path) -> Path:
    notes = result.caveats()
    if result.replicates > 1:
        notes.append("Scores, their tests and regret use every replicate. The other sections show the first.")
    return write_page(folder, result.title, verdict(result), notes, report_sections(result))
