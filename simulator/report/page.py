"""The report of a run or a comparison."""

from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from simulator._utils.progress import track
from simulator.evaluation.result import Result
from simulator.evaluation.verdict import method_title, verdict
from simulator.report.drawing import house_style
from simulator.report.section import Section
from simulator.report.sections.comparison import ranking_section
from simulator.report.views import Unsupported
from simulator.report.writing import Front, write_page

# In the page's order, each as `module:function` in `sections/`. The function takes a Result and returns a Section,
# or raises Unsupported to be left out.
SECTIONS = (
    "comparison:institutions_section",
    "comparison:ranking_section",
    "betting:betting_section",
    "comparison:gjp_steps_section",
    "facts:published_section",
    "stages:stages_section",
    "comparison:spreads_section",
    "comparison:scoring_rules_section",
    "calibration:numbers_section",
    "calibration:calibration_section",
    "calibration:murphy_section",
    "calibration:discrimination_section",
    "timing:over_time_section",
    "sensitivity:tuning_section",
    "sensitivity:crowd_size_section",
    "people:participation_section",
    "markets:markets_section",
    "facts:facts_section",
    "stages:fitted_parameters_section",
    "stages:trajectories_section",
    "comparison:regret_section",
    "people:skill_section",
    "timing:story_section",
    "people:leaderboards_section",
    "people:questions_section",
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
            return [ranking_section(result)]
        sections = []
        for name in track(SECTIONS, "Report"):
            build = resolve_name(f"simulator.report.sections.{name}")
            with suppress(Unsupported):
                section = build(result)
                if result.replicates > 1 and not section.every_replicate:
                    section.text += "\nThis section shows the first replicate alone."
                sections.append(section)
    return sections


def write_report(result: Result, folder: Path) -> Path:
    caveats = [note for note in result.caveats() if note not in result.reading_log]
    front = Front(result.title, verdict(result), caveats, result.description, result.simulated, result.reading_log)
    method_titles = {label: method_title(result, label) for label in result.names}
    return write_page(folder, front, report_sections(result), method_titles)
