from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from simulator._utils.output import claims_out
from simulator.evaluation.methods import Aggregators
from simulator.evaluation.result import Result
from simulator.model.scenario.loading import ScenarioLike, load_scenario, with_aggregators
from simulator.readers.sources import Dataset
from simulator.runs.workers import Workers
from simulator.studies.inputs import plugin_files, scenario_files
from simulator.studies.scoring import Destination, score


@claims_out
def run(
    scenario: ScenarioLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    aggregators: Aggregators = None,
    seed: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    report: bool = True,
    workers: int | None = 1,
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
    seed : int, optional
        A seed in place of the scenario's.
    out : path, optional
        A folder to write the result to.
    overwrite : bool
        Replace an earlier result in that folder.
    report : bool
        Write `report.html` there too.
    workers : int or None
        Processes to share the replicates among, with the same results. None is every core, unless the run is over
        before they have started. With any but 1, a script must call this under ``if __name__ == "__main__":``.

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
    # The model brings Mesa and numba, which scoring real data does not need.
    from simulator.model.lookup import check_scenario
    from simulator.model.tournament import simulate

    changes = with_aggregators(overrides, aggregators)
    if seed is not None:
        changes["seed"] = seed
    design = load_scenario(scenario, changes)
    check_scenario(design)
    processes = Workers(workers)
    destination = None
    if out:
        inputs = scenario_files(scenario) + plugin_files(design.file_references())
        destination = Destination(Path(out), "run", overwrite, report, inputs, {"scenario.yaml": design.to_yaml()})
        destination.check()

    if design.replicates > 1:
        processes.prepare()
    title = Path(scenario).stem if isinstance(scenario, str | Path) else "scenario"
    tournament, truth = simulate(design)
    load = partial(simulate, design)
    data = Dataset(title, tournament, truth, design.replicates, load, seed=design.seed, description=design.description)
    return score(data, design.aggregators, design.evaluation, destination, design.notes, processes, design)
