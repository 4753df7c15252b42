"""A trait is a constant or a distribution. Each maps standard normal scores to values, so traits can correlate."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, FiniteFloat, Tag, model_validator
from scipy.special import betaincinv, ndtr

from simulator.arrays import Array
from simulator.sections import Section, key


class Normal(Section):
    distribution: Literal["normal"] = key("normal", "The family.")
    mean: float = key(0.0, "The mean.")
    sd: float = key(1.0, "The standard deviation.", ge=0)

    def at(self, z: Array) -> Array:
        return self.mean + self.sd * z


class LogNormal(Section):
    distribution: Literal["lognormal"] = key("lognormal", "The family.")
    median: float = key(1.0, "The median.", ge=0)
    sigma: float = key(0.5, "The standard deviation of the logarithm.", ge=0, le=10)

    def at(self, z: Array) -> Array:
        return self.median * np.exp(self.sigma * z)


class Beta(Section):
    distribution: Literal["beta"] = key("beta", "The family.")
    a: float = key(2.0, "The first shape; the mean is a / (a + b).", gt=0)
    b: float = key(2.0, "The second shape.", gt=0)

    @property
    def mean(self) -> float:
        return self.a / (self.a + self.b)

    def at(self, z: Array) -> Array:
        return betaincinv(self.a, self.b, ndtr(z))


class Uniform(Section):
    distribution: Literal["uniform"] = key("uniform", "The family.")
    low: float = key(0.0, "The lowest value.")
    high: float = key(1.0, "The highest value.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low > self.high:
            raise ValueError("low is above high.")
        return self

    def at(self, z: Array) -> Array:
        return self.low + (self.high - self.low) * ndtr(z)


class Choice(Section):
    distribution: Literal["choice"] = key("choice", "The family.")
    values: list[float] = key([0.0], "Equally likely values; repeat one to favour it.", min_length=1)

    def at(self, z: Array) -> Array:
        return np.quantile(self.values, ndtr(z), method="inverted_cdf")


def _family(given: Any) -> str:
    if isinstance(given, dict):
        return f"<{given.get('distribution')}>"
    return f"<{getattr(given, 'distribution', 'constant')}>"


Trait = Annotated[
    Annotated[FiniteFloat, Tag("<constant>")]
    | Annotated[Normal, Tag("<normal>")]
    | Annotated[LogNormal, Tag("<lognormal>")]
    | Annotated[Beta, Tag("<beta>")]
    | Annotated[Uniform, Tag("<uniform>")]
    | Annotated[Choice, Tag("<choice>")],
    Discriminator(
        _family,
        custom_error_type="trait",
        custom_error_message="Give a number, or `distribution:` normal, lognormal, beta, uniform or choice",
    ),
]


def values_at(trait: Trait, z: Array) -> Array:
    return np.full(len(z), float(trait)) if isinstance(trait, int | float) else trait.at(z)
