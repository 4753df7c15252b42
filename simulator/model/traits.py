"""What sets one person apart from another."""

from typing import NamedTuple

from simulator.compiling import row_type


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
