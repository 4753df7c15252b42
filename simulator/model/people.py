"""People: their traits, and how they are drawn from the population."""

from math import hypot
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from simulator._utils.arrays import Array
from simulator._utils.compiling import row_type
from simulator.model.scenario.population import RANGES, values_at
from simulator.model.scenario.schema import Scenario
from simulator.model.streams import Streams

TYPICAL = "typical"


class Traits(NamedTuple):
    """One person's draws of the population's traits."""

    skill: float
    calibration: float
    bias: float
    noise: float
    susceptibility: float
    coverage: float
    activity: float
    anchoring: float
    threshold: float
    attrition: float
    rounding: float
    conformity: float
    risk_aversion: float
    trading_skill: float
    impatience: float
    time_sense: float
    horizon: float
    competitiveness: float
    learning: float
    neglect: float


class Person(NamedTuple):
    """What is drawn for one person: their type's name, whether they are trained, and their traits."""

    type: str
    trained: bool
    traits: Traits


TRAITS = row_type(**dict.fromkeys(Traits._fields, float))


def draw_people(scenario: Scenario, count: int, trained: float, streams: Streams) -> dict[str, Array]:
    """Each person's `type`, `trained`, traits, and `type_number`, which is past the last for people of none."""
    population = scenario.population
    independent = np.column_stack([streams("trait", name).normal(size=count) for name in RANGES])
    mixing = np.linalg.cholesky(population.correlation_matrix())
    # Not a matrix product: its rounding would depend on the size of the crowd.
    scores = (independent[:, None, :] * mixing).sum(axis=2)
    type_luck, training_luck = streams("assignment").random((count, 2)).T

    types = list(population.types.values())
    which = np.searchsorted(np.cumsum([kind.share for kind in types]), type_luck, side="right")
    people = {
        "type": np.array([*population.types, TYPICAL])[which],
        "type_number": which,
        "trained": training_luck < trained,
    }
    for (name, (low, high)), z in zip(RANGES.items(), scores.T, strict=True):
        values = values_at(getattr(population, name), z)
        for index, kind in enumerate(types):
            if name in kind.traits:
                values = np.where(which == index, values_at(kind.traits[name], z), values)
        effect = np.where(people["trained"], getattr(scenario.training, name, 1), 1)
        people[name] = (values * effect).clip(low, high)
    return people


def varied_skills(skills: Array, spread: float, streams: Streams) -> Array:
    """People's skills in one season or on one question: their usual ones, with normal noise on the probit.

    The probit is stretched first, so that each person's average stays their usual skill.
    """
    if not spread:
        return skills
    return ndtr(hypot(1, spread) * ndtri(skills) + spread * streams("skill").normal(size=len(skills)))


def one_by_one(people: dict[str, Array]) -> list[Person]:
    """The drawn columns, as a `Person` for each row."""
    traits = np.column_stack([people[name] for name in Traits._fields]).tolist()
    return list(map(Person, people["type"].tolist(), people["trained"].tolist(), map(Traits._make, traits)))
