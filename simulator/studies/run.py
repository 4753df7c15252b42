"""`run`: from a scenario to scores."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from simulator.evaluation.method_spec import Aggregators
from simulator.evaluation.methods import resolve_methods
from simulator.evaluation.result import Result
from simulator.io.sources import Dataset
from simulator.model.checks import check_scenario
from simulator.model.tournament import simulate
from simulator.scenario.loading import ScenarioLike, load_scenario, with_aggregators
from simulator.studies.inputs import plugin_files, scenario_files
from simulator.studies.scoring import Destination, score


def run(
    scenario: ScenarioLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    aggregators: Aggregators = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    report: bool = True,
) -> Result:
    """Simulate a scenario and score its aggregators.

    Parameters
    ----------
    scenario : path, str, dict or Scenario
        A YAML file, a bundled scenario's name, or the same keys in a dict.
    overrides : dict, optional
        Values by dotted key, such as ``{"arms.market.size": 200, "population.agent": MyAgent}``.
    aggregators : optional
        The methods to score in place of the scenario's, as for `compare`.
    out : path, optional
        A folder to write the result to.
    overwrite : bool
        Replace an earlier result in that folder.
    report : bool
        Write `report.html` there too.

    Returns
    -------
    Result

    Examples
    --------
    >>> import simulator
    >>> smaller = {"questions.count": 5, "arms.team": None, "arms.market": None}
    >>> result = simulator.run("quickstart", smaller, aggregators={"boldest": max})
    >>> result.aggregator_scores["aggregator"].tolist()
    ['mean', 'boldest']
    """
    design = load_scenario(scenario, with_aggregators(overrides, aggregators))
    check_scenario(design)
    destination = None
    if out:
        inputs = scenario_files(scenario) + plugin_files(design.file_references())
        destination = Destination(Path(out), "run", overwrite, report, inputs, {"scenario.yaml": design.to_yaml()})
        destination.check()

    title = Path(scenario).stem if isinstance(scenario, str | Path) else "scenario"
    tournament, truth = simulate(design)
    data = Dataset(title, tournament, truth, design.replicates, partial(simulate, design), seed=design.seed)
    notes = [design.caveat] if design.caveat else []
    return score(data, resolve_methods(design.aggregators), design.evaluation, destination, notes)
