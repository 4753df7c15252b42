"""The methods by which a sweep's cells are ranked. They are chosen without looking at the scores."""

from simulator.errors import InputError, suggest
from simulator.evaluation.baseline import Key, choose_key
from simulator.evaluation.methods import INDIVIDUALS, resolve_methods
from simulator.evaluation.settings import JUDGE
from simulator.scenario.schema import Scenario
from simulator.scenario.sweep import Design

PRICE = "last-price"


def _methods_run(cell: Scenario) -> dict[str, str]:
    """What each method that runs in the cell reads, by label. The baseline and a market's price run unasked."""
    methods = resolve_methods(cell.aggregators)
    baseline = choose_key(cell.evaluation.baseline, cell.polls, cell.markets, methods).aggregator
    unasked = {baseline, PRICE} if cell.markets else {baseline}
    unasked -= {*INDIVIDUALS, *(method.label for method in methods)}
    return {method.label: method.reads for method in methods + resolve_methods(sorted(unasked))}


def _as_key(judge: str, reads: dict[str, str]) -> Key:
    """Read METHOD or ARM/METHOD."""
    arm, _, label = ("", "", judge) if judge in reads else judge.rpartition("/")
    if label not in reads:
        raise InputError(f"judge: '{label}' is not among the aggregators. List it there too. {suggest(label, reads)}")
    return Key(arm, label)


def _arms_judged(judge: Key, cell: Scenario, reads: dict[str, str], has_polls: bool) -> list[str]:
    if reads[judge.aggregator] == "prices":
        suited = cell.markets
    else:
        suited = list(cell.arms) if judge.arm or not has_polls else cell.polls
    return [arm for arm in suited if judge.arm in ("", arm)]


def _check_stated(design: Design, run: list[dict[str, str]], reads: dict[str, str], has_polls: bool) -> None:
    """Each stated judge must have an arm to judge, and none may leave a cell to another method."""
    judges = {judge: _as_key(judge, reads) for judge in design.judge}
    used = set()
    for number, (cell, labels) in enumerate(zip(design.cells, run, strict=True), 1):
        for arm in cell.arms:
            own = [judge for judge, key in judges.items() if arm in _arms_judged(key, cell, reads, has_polls)]
            if own and not any(judges[judge].aggregator in labels for judge in own):
                raise InputError(f"judge: '{own[0]}' does not run in cell {number}. Add it to that cell's aggregators.")
            used.update(own)
    for judge in judges.keys() - used:
        arms = dict.fromkeys(arm for cell in design.cells for arm in cell.arms)
        raise InputError(f"judge: '{judge}' can judge none of the arms: {', '.join(arms)}. Name a method that can.")


def choose_judges(design: Design) -> list[str]:
    """Methods in order of preference, as METHOD or ARM/METHOD. An arm is judged by the first that runs on it.

    Those under `judge` come first, then those whose parameters are swept, then the scenario's own judge, and then the
    listed ones, with the mean last.

    Methods that pool forecasts also run on a market's orders, but a market is judged by its price. The exception is
    a pool that is named or swept where there is no poll for it.
    """
    run = list(map(_methods_run, design.cells))
    reads = {label: table for methods in run for label, table in methods.items()}
    has_polls = any(cell.polls for cell in design.cells)
    _check_stated(design, run, reads, has_polls)

    swept = [key.split(".")[1] for key in design.keys if key.startswith("aggregators.")]
    listed = ["gjp" if spec.name == "all" else spec.label for cell in design.cells for spec in cell.aggregators]
    listed.sort(key=lambda label: label == "mean")
    of_one_arm = [judge for judge in design.judge if judge not in reads]
    of_the_scenario = [cell.evaluation.judge for cell in design.cells if cell.evaluation.judge != JUDGE]
    singled_out = [*design.judge, *swept]
    of_prices = [label for label in (*singled_out, *listed) if reads.get(label) == "prices"]
    ahead_of_the_price = [] if has_polls else singled_out
    return list(
        dict.fromkeys([*of_one_arm, *ahead_of_the_price, *of_prices, PRICE, *singled_out, *of_the_scenario, *listed])
    )
