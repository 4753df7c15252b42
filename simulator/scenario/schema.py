"""A scenario: the questions, the evidence, the people, the arms and the methods."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import field_validator, model_validator
from scipy.special import ndtri

from simulator import plugins
from simulator.errors import suggest
from simulator.evaluation.method_spec import MethodSpec, file_references, listed
from simulator.evaluation.settings import Settings
from simulator.scenario.arms import Arm, BaseArm, EliteArm, MarketArm, TeamArm, checked_arm
from simulator.scenario.distributions import values_at
from simulator.scenario.population import Manipulators, Population, Training
from simulator.scenario.published import Figure
from simulator.sections import Section, key
from simulator.yaml_text import dump

MAX_VISITS = 50_000_000
MAX_BINS = 50
MAX_OPTIONS = 9


class Questions(Section):
    count: int = key(114, "Questions in a season.", ge=1, le=100_000)
    one_shot: bool = key(False, "Ask everything once, on one day. Forecasts then have no times.")
    season_days: int = key(295, "Days in a season. Every question closes within its season.", ge=2, le=3650)
    batch_days: int = key(7, "Days between batches of new questions.", ge=1)
    median_days: float = key(104.0, "The median duration.", ge=1)
    duration_sigma: float = key(0.7, "The standard deviation of the logarithm of duration.", ge=0, le=5)
    by_date: float = key(0.0, "The share that ask if something happens by a date, and close when it does.", ge=0, le=1)
    base_rate: float = key(0.25, "The share of questions by a date that come true.", ge=0.001, le=0.999)
    numeric: float = key(
        0.0, "The share that ask for a number. Polls give quantiles, and markets trade bins.", ge=0, le=1
    )
    bins: int = key(6, "The bins that markets trade on a numeric question.", ge=3, le=MAX_BINS)
    multi_option: float = key(0.06, "The share of the other questions with several unordered options.", ge=0, le=1)
    ordered: float = key(0.17, "The share of the other questions with several ordered options.", ge=0, le=1)
    max_options: int = key(5, "Those have from 3 to this many options.", ge=3, le=MAX_OPTIONS)
    prior: tuple[float, float] = key((0.1, 0.9), "On other yes/no questions, the range of the prior chance of yes.")
    balanced: bool = key(False, "Make half the yes/no questions come true.")
    meta: bool | None = key(None, "Polls also ask for a guess at the others' mean. By default, if a method needs it.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.multi_option + self.ordered > 1 + 1e-9:
            raise ValueError("multi_option and ordered add up to more than 1.")
        if self.by_date + self.numeric > 1 + 1e-9:
            raise ValueError("by_date and numeric add up to more than 1.")
        if not 0 < self.prior[0] <= self.prior[1] < 1:
            raise ValueError("prior must be [low, high], strictly between 0 and 1.")
        if self.balanced and abs(sum(self.prior) - 1) > 1e-9:
            raise ValueError("balanced needs a prior that is symmetric about 0.5.")
        if self.balanced and self.by_date:
            raise ValueError("questions by a date cannot be balanced. Set base_rate to 0.5 instead.")
        return self

    @property
    def days(self) -> int:
        return 1 if self.one_shot else self.season_days


class Evidence(Section):
    pieces: int = key(60, "Independent pieces of evidence on each question.", ge=1, le=500)
    early: float = key(0.6995, "The share that is out on the first day. The rest comes evenly.", ge=0, le=1)
    remainder: float = key(0.06823, "The share of variance that nobody learns before the close.", ge=0.001, le=1)
    overlap: float = key(0.5162, "The spread of log prominence: higher, people find the same few pieces.", ge=0, le=6)
    lure: float = key(0.3342, "The standard deviation, in log-odds, of a cue that means nothing.", ge=0)


class Plausible(Section):
    best: float | list[float] = key(..., "The key's value in the best fit.")
    others: list[float | list[float]] = key(..., "Its value in each plausible world.", min_length=1)


_DEFAULT_KINDS = {"independent": "poll", "team": "team", "market": "cda"}


class Scenario(Section):
    """A checked design of a tournament, which cannot be changed. `load_scenario` makes one, or a changed copy.

    Its attributes are the keys of a scenario file, which `schema` lists.

    Attributes
    ----------
    polls, markets : list of str
        The names of the arms that give forecasts, and of those that give prices.

    Examples
    --------
    >>> import simulator
    >>> scenario = simulator.load_scenario("quickstart")
    >>> scenario.questions.count, scenario.polls, scenario.markets
    (40, ['independent', 'team'], ['market'])
    """

    extends: str | None = key(None, "A scenario to start from: a file, or a bundled name.")
    description: str = key("", "A line about the scenario.")
    caveat: str = key("", "A warning to print with every result.")
    seed: int = key(1, "The seed of every random draw.", ge=0)
    replicates: int = key(1, "Independent repeats, each with new questions and new people.", ge=1, le=10_000)
    seasons: int = key(1, "Seasons in a row. Forecasters who stay carry over.", ge=1, le=50)
    worlds: Literal["fitted", "plausible", "untuned"] = key(
        "fitted",
        "Where unstated keys about evidence and people come from: the best fit to real tournaments, "
        "another plausible fit for each replicate, or the defaults of ptsim 0.2.0.",
    )
    questions: Questions = key(Questions(), "What is asked, and when.")
    evidence: Evidence = key(Evidence(), "What there is to know.")
    population: Population = key(Population(), "The one population that all arms draw on.")
    training: Training = key(Training(), "What training does to traits.")
    manipulators: Manipulators = key(Manipulators(), "People who push toward a target.")
    arms: dict[str, Arm] = key(
        {name: checked_arm({"kind": kind}) for name, kind in _DEFAULT_KINDS.items()},
        "The arms, by name.",
        min_length=1,
        max_length=100,
    )
    aggregators: list[MethodSpec] = key([MethodSpec(name="mean"), MethodSpec(name="gjp")], "The methods to score.")
    evaluation: Settings = key(Settings(), "How they are fitted and scored.")
    published: dict[str, list[Figure]] = key({}, "By source, real figures to show beside the simulated ones.")
    plausible: dict[str, Plausible] = key({}, "By dotted key, the plausible worlds that `twin` found for it.")

    @field_validator("aggregators", mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return listed(given)

    @field_validator("published", mode="before")
    @classmethod
    def _without_removed_sources(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {source: figures for source, figures in given.items() if figures is not None}
        return {} if given is None else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.manipulators.arms or ():
            if name not in self.arms:
                raise ValueError(f"manipulators.arms: there is no arm '{name}'. {suggest(name, self.arms)}")
        for name, arm in self.arms.items():
            self._check_arm(name, arm)
        if self.evaluation.protocol == "prior-season" and self.seasons < 2:
            raise ValueError("evaluation.protocol prior-season needs seasons: 2 or more.")
        if len({len(values.others) for values in self.plausible.values()}) > 1:
            raise ValueError("plausible: every key needs the same number of values under `others`.")
        names = [figure.name for figure in self.figures]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(
                    f"published: {name} is given twice. Keep one, or remove a source by setting it to null."
                )
        visits = self.rough_visits()
        if visits > MAX_VISITS:
            raise ValueError(
                f"a replicate would take about {visits:,.0f} visits; the limit is {MAX_VISITS:,}. "
                "Use fewer questions, people or seasons, or less activity."
            )
        return self

    def _check_arm(self, name: str, arm: BaseArm) -> None:
        if arm.first_season > self.seasons:
            raise ValueError(f"arms.{name} starts in season {arm.first_season}. Raise seasons to that.")
        if isinstance(arm, EliteArm) and not self.open_polls:
            raise ValueError(f"arms.{name} needs a poll or team arm to promote from.")
        if isinstance(arm, MarketArm) and arm.parallel > arm.size:
            raise ValueError(f"arms.{name} has more parallel markets than traders.")

    @property
    def notes(self) -> list[str]:
        """What every result of this scenario says of it."""
        worlds = "Each replicate drew one of the plausible worlds." if self.worlds == "plausible" else ""
        return [note for note in (self.caveat, worlds) if note]

    @property
    def figures(self) -> list[Figure]:
        """The published ones, from every source."""
        return [figure for figures in self.published.values() for figure in figures]

    @property
    def markets(self) -> list[str]:
        return [name for name, arm in self.arms.items() if isinstance(arm, MarketArm)]

    @property
    def polls(self) -> list[str]:
        return [name for name in self.arms if name not in self.markets]

    @property
    def open_polls(self) -> list[str]:
        """The polls that take newcomers, from which elite teams are promoted."""
        return [name for name in self.polls if not isinstance(self.arms[name], EliteArm)]

    def file_references(self) -> list[str]:
        """The users' files that it names."""
        agents = [self.population.agent, *(kind.agent for kind in self.population.types.values())]
        institutions = [arm.kind for arm in self.arms.values()]
        classes = filter(plugins.is_file, [*agents, *institutions])
        return [*classes, *file_references(self.aggregators)]

    def to_yaml(self) -> str:
        """The text of a scenario file that gives every key."""
        return dump(self.model_dump(exclude={"extends"}))

    def rough_visits(self) -> float:
        """Visits in a replicate if everyone took up every question."""
        percentiles = ndtri(np.linspace(0.01, 0.99, 50))
        activity = values_at(self.population.activity, percentiles).clip(0, 100)
        days = min(self.questions.median_days, self.questions.days) - 1
        visits = 0.0
        for arm in self.arms.values():
            rates = activity**arm.participation.skew * arm.participation.activity
            rate = np.minimum(rates, 100).mean()
            if isinstance(arm, TeamArm):
                rate *= 1 + arm.encouragement
            if isinstance(arm, MarketArm):
                rate *= 1 + arm.attention
            visits += (arm.size + self.manipulators.count) * (1 + rate * days / 100)
        return visits * self.questions.count * self.seasons
