"""From the names in a scenario to the classes of its agents and institutions."""

from collections.abc import Mapping
from typing import Any

from simulator._utils import plugins
from simulator._utils.errors import InputError, suggest
from simulator._utils.sections import Reference
from simulator.evaluation.methods import choose_key, resolve_methods
from simulator.model.crowd import AgentClass
from simulator.model.forecaster import Forecaster, Manipulator, ZeroIntelligence
from simulator.model.institutions import EliteTeams, Institution, Market, Poll, Teams
from simulator.model.markets.auction import Auction
from simulator.model.markets.lmsr import Lmsr
from simulator.model.markets.parimutuel import Parimutuel
from simulator.model.markets.venue import Venue
from simulator.model.scenario.population import Population
from simulator.model.scenario.schema import Scenario

AGENTS: dict[str, type] = {"forecaster": Forecaster, "zero-intelligence": ZeroIntelligence}
INSTITUTIONS: dict[str, type] = {
    "poll": Poll,
    "team": Teams,
    "elite": EliteTeams,
    "cda": Auction,
    "lmsr": Lmsr,
    "parimutuel": Parimutuel,
}


def is_built_in(kind: type) -> bool:
    """Whether a class is one of ptsim's own, and not a user's."""
    return kind in (*AGENTS.values(), *INSTITUTIONS.values(), Manipulator, Market)


def _find(name: Reference, what: str, built_in: Mapping[str, type], bases: tuple[type, ...]) -> Any:
    if plugins.is_users(name):
        found = plugins.load(name)
    elif name in built_in:
        found = built_in[str(name)]
    else:
        raise InputError(f"There is no {what} '{name}'. {suggest(name, built_in)} Or give file.py:Class.")
    if not (isinstance(found, type) and issubclass(found, bases)):
        wanted = " or of ".join(f"simulator.{base.__name__}" for base in bases)
        raise InputError(f"{name} must be a subclass of {wanted}.")
    return found


def institution_class(kind: Reference) -> type[Institution] | type[Venue]:
    """The class that runs an arm of this kind."""
    return _find(kind, "institution", INSTITUTIONS, (Institution, Venue))


def agent_classes(population: Population) -> list[AgentClass]:
    """The agents' classes: one for each type in order, and a last one for people of no type."""
    classes = []
    for kind in [*population.types.values(), None]:
        name, settings = population.agent_of(kind)
        classes.append(AgentClass(_find(name, "agent", AGENTS, (Forecaster,)), settings))
    return classes


def check_classes_take_numbers(scenario: Scenario) -> None:
    """Refuse numeric questions if a user's class does not say that it takes them.

    A class written for probabilities could take a median for log-odds, and not fail. Venues see only bins.
    """
    if not scenario.questions.numeric:
        return
    agents = [agent.kind for agent in agent_classes(scenario.population)]
    arms = [institution_class(arm.kind) for arm in scenario.arms.values()]
    for kind in [*agents, *arms]:
        if not is_built_in(kind) and not issubclass(kind, Venue) and not kind.takes_numbers:
            raise InputError(
                f"{kind.__name__} does not say that it takes numeric questions, on which a belief is a median and a "
                "log deviation, and a forecast is a list of quantiles. If it is right on those too, give the class "
                "`takes_numbers = True`. Otherwise set questions.numeric to 0."
            )


def check_scenario(scenario: Scenario) -> None:
    """Refuse the mistakes in a scenario that its schema cannot see."""
    agent_classes(scenario.population)
    for arm in scenario.arms.values():
        institution_class(arm.kind)
    check_classes_take_numbers(scenario)
    methods = resolve_methods(scenario.aggregators)
    choose_key(scenario.evaluation.baseline, scenario.polls, scenario.markets, methods)
    if scenario.questions.one_shot and scenario.evaluation.protocol == "walk-forward":
        raise InputError("evaluation.protocol: walk-forward needs times, and one_shot questions have none. Use kfold.")
