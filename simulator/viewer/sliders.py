"""The settings of a scenario that get a slider."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from simulator._utils import plugins
from simulator._utils.sections import Section
from simulator.model.scenario.schema import BaseArm, MarketArm, Scenario, TeamArm

# A slider reaches to this many times the scenario's value, unless the key's own limit is lower.
_REACH = 4
# A key whose own limit is at most this gets its whole range.
_SHORT_RANGE = 20
_OTHER_SEEDS = 50
_DECIMALS = 2
_ARM_LABELS = {
    "size": "people",
    "team_size": "people in a team",
    "sharing": "chance of sharing a find",
    "liquidity": "liquidity, in dollars",
}


class Slider(NamedTuple):
    """A slider for one of a scenario's keys.

    A browser moves a value to the nearest step, so the scenario's own lies exactly on one.
    """

    key: str
    label: str
    value: float
    low: float
    high: float
    step: float


def _limits(section: Section, name: str) -> dict[str, float]:
    """Those of ge, gt, le and lt that a key declares."""
    rules = type(section).model_fields[name].metadata
    return {limit: getattr(rule, limit) for rule in rules for limit in ("ge", "gt", "le", "lt") if hasattr(rule, limit)}


def _slider(section: Section, key: str, label: str, least_reach: float = 1) -> Slider:
    name = key.rpartition(".")[2]
    value = getattr(section, name)
    own_decimals = -int(Decimal(str(value)).as_tuple().exponent)
    decimals = 0 if isinstance(value, int) else max(own_decimals, _DECIMALS)
    step = 10**-decimals

    limits = _limits(section, name)
    reach = max(_REACH * abs(value), least_reach)
    if reach < limits.get("le", reach) <= _SHORT_RANGE:
        reach = limits["le"]
    lowest = limits["gt"] + step if "gt" in limits else limits.get("ge", -reach)
    highest = limits["lt"] - step if "lt" in limits else limits.get("le", reach)
    low = min(round(max(lowest, -reach), decimals), value)
    high = max(round(min(highest, reach), decimals), value)
    return Slider(key, label, value, low, high, step)


def _numbers(section: Section) -> list[str]:
    """The keys whose values are plain numbers."""
    return [name for name, value in section if type(value) in (int, float)]


def _of_arm(name: str, arm: BaseArm) -> Iterator[Slider]:
    labels = dict(_ARM_LABELS)
    if plugins.is_users(arm.kind):
        built_in = {*TeamArm.model_fields, *MarketArm.model_fields} - {"herding"}
        labels |= {key: key for key in _numbers(arm) if key not in built_in}
    for key in _numbers(arm):
        if key in labels:
            yield _slider(arm, f"arms.{name}.{key}", f"{name}: {labels[key]}")


def _of_agents(scenario: Scenario) -> Iterator[Slider]:
    """The keys that users' agents declare. A type of the population's own class follows the population's sliders."""
    population = scenario.population
    _, settings = population.agent_of(None)
    for key in _numbers(settings):
        yield _slider(settings, f"population.settings.{key}", f"Agents: {key}")
    for name, kind in population.types.items():
        if "." in name:
            continue
        yield _slider(kind, f"population.types.{name}.share", f"{name}: share of people")
        _, settings = population.agent_of(kind)
        for key in _numbers(settings):
            if key in kind.settings or kind.agent not in (None, population.agent):
                yield _slider(settings, f"population.types.{name}.settings.{key}", f"{name}: {key}")


def sliders_for(scenario: Scenario) -> list[Slider]:
    """The sliders that bear on this scenario."""
    seed = scenario.seed
    sliders = [
        Slider("seed", "Seed of the random draws", seed, max(seed - _OTHER_SEEDS, 0), seed + _OTHER_SEEDS, 1),
        _slider(scenario.questions, "questions.count", "Questions in a season"),
        _slider(scenario.evidence, "evidence.overlap", "Overlap of people's evidence", least_reach=3),
        _slider(scenario.manipulators, "manipulators.count", "Manipulators in each arm", least_reach=20),
    ]
    for name, arm in scenario.arms.items():
        # A dotted key cannot reach an arm that has a dot in its name.
        if "." not in name:
            sliders += _of_arm(name, arm)
    return [*sliders, *_of_agents(scenario)]
