"""The mistakes in a scenario that its schema cannot see."""

from simulator.errors import InputError
from simulator.evaluation.baseline import choose_key
from simulator.evaluation.methods import resolve_methods
from simulator.model.agents import agent_class
from simulator.scenario.schema import Scenario


def check_scenario(scenario: Scenario) -> None:
    agent_class(scenario.population.agent)
    for kind in scenario.population.types.values():
        agent_class(kind.agent or scenario.population.agent)
    methods = resolve_methods(scenario.aggregators)
    choose_key(scenario.evaluation.baseline, scenario.polls, scenario.markets, methods)
    if scenario.questions.one_shot and scenario.evaluation.protocol == "walk-forward":
        raise InputError("evaluation.protocol: walk-forward needs times, and one_shot questions have none. Use kfold.")
