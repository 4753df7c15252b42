"""The report of a run or a comparison."""

from contextlib import suppress
from pathlib import Path

from simulator._utils.progress import track
from simulator.evaluation.result import Result
from simulator.evaluation.titles import method_title
from simulator.evaluation.verdict import verdict
from simulator.report.drawing import house_style
from simulator.report.section import Section
from simulator.report.sections import (
    betting,
    calibration,
    comparison,
    facts,
    markets,
    people,
    sensitivity,
    stages,
    timing,
    truth,
)
from simulator.report.views import Unsupported
from simulator.report.writing import Front, write_page

_ANALYSES = (
    comparison.institutions_section,
    comparison.ranking_section,
    betting.pool_against_price,
    comparison.gjp_steps_section,
    comparison.published,
    stages.stages,
    comparison.spreads_section,
    comparison.scoring_rules_section,
    calibration.numbers,
    calibration.calibration,
    calibration.murphy_section,
    calibration.discrimination,
    timing.over_time,
    sensitivity.to_parameters,
    sensitivity.to_crowd_size,
    people.participation,
    markets.markets,
    facts.facts,
    stages.fitted_parameters,
    stages.trajectories,
    truth.regret,
    truth.skill,
    timing.one_question,
    people.leaderboards,
    people.questions,
)
_OF_EVERY_REPLICATE = (
    comparison.institutions_section,
    comparison.ranking_section,
    comparison.gjp_steps_section,
    comparison.published,
    stages.stages,
    comparison.scoring_rules_section,
    calibration.numbers,
    calibration.calibration,
    truth.regret,
)


def report_sections(result: Result) -> list[Section]:
    """Build the report's sections, without writing anything. Those that the result cannot support are left out.

    Parameters
    ----------
    result : Result

    Returns
    -------
    list of Section
        Each has a `title`, a `text`, and dicts of pandas `tables` and matplotlib `figures`.

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> first, *others = simulator.report_sections(simulator.run(scenario, aggregators="mean"))
    >>> first.title, list(first.tables), list(first.figures)
    ('Methods', ['ranking', 'methods'], ['ranking'])
    """
    with house_style():
        if result.aggregator_scores.empty:
            return [comparison.ranking_section(result)]
        sections = []
        for build in track(_ANALYSES, "Report"):
            with suppress(Unsupported):
                section = build(result)
                if result.replicates > 1 and build not in _OF_EVERY_REPLICATE:
                    section.text += "\nThis section shows the first replicate alone."
                sections.append(section)
    return sections


def write_report(result: Result, folder: Path) -> Path:
    caveats = [note for note in result.caveats() if note not in result.reading_log]
    front = Front(result.title, verdict(result), caveats, result.description, result.simulated, result.reading_log)
    method_titles = {label: method_title(result, label) for label in result.names}
    return write_page(folder, front, report_sections(result), method_titles)
