"""A scenario: the questions, the evidence, the people, the arms and the methods.

Arms differ in rules, participation and training, never in accuracy.
"""

from collections.abc import Mapping
from functools import lru_cache
from math import inf
from typing import Annotated, Any, Literal, Self, Union

import numpy as np
from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    create_model,
    field_validator,
    model_validator,
)
from scipy.special import ndtri

from simulator._utils import plugins
from simulator._utils.errors import listing, suggest
from simulator._utils.sections import Reference, Section, dump, key, problem_at, settings_of
from simulator.evaluation.methods import Key, MethodSpec, file_references, listed
from simulator.evaluation.settings import Settings
from simulator.model.markets.accounts import MAX_DOLLARS
from simulator.model.markets.auction import Auction
from simulator.model.markets.lmsr import Lmsr
from simulator.model.markets.parimutuel import Parimutuel
from simulator.model.markets.venue import Venue
from simulator.model.scenario.population import BUNDLED_TYPES, TYPICAL, Manipulators, Population, Training, values_at

RULES = ("brier", "log", "spherical", "absolute", "accuracy")
# What can be measured, by what it is a measure of.
OF_A_METHOD = (*RULES, "calibration", "discrimination", "best_exponent")
ACTIVITY = ("people", "forecasters_per_question", "actions_per_question", "top_5_percent_share")
OF_A_POLL = ("updates_toward_no", "disagreement", "brier_ratio", "skill_persistence")
OF_A_MARKET = ("brier_first_third", "brier_middle_third", "brier_last_third", "slope", "intercept", "move_correlation")
OF_QUESTIONS = ("variability", "share_true", "share_early", "true_if_early", "true_if_on_time")
_SHARES = ("accuracy", "top_5_percent_share", "updates_toward_no", *OF_QUESTIONS[1:])
_RANGES = {"brier": (0, 2), "absolute": (0, 2), "log": (-inf, 0), "spherical": (0, 1), **dict.fromkeys(_SHARES, (0, 1))}
Measure: Any = Literal[*OF_A_METHOD, *ACTIVITY, *OF_A_POLL, *OF_A_MARKET, *OF_QUESTIONS]
MAX_VISITS = 50_000_000
MAX_PEOPLE = 100_000
MAX_BINS = 50
MAX_OPTIONS = 9
_DEFAULT_KINDS = {"independent": "poll", "team": "team", "market": "cda"}


class Participation(Section):
    """How much an arm's people take part, as multiples of the population's traits."""

    coverage: float = key(1.0, "Multiplies each member's chance to take up a question.", ge=0)
    activity: float = key(1.0, "Multiplies their rate of return visits.", ge=0, le=1000)
    skew: float = key(1.0, "Their activity is first raised to this power; above 1, a few do most.", ge=0, le=4)
    attrition: float = key(1.0, "Multiplies their chance to quit.", ge=0)


class BaseArm(Section):
    """The keys that every arm has."""

    kind: Reference = key("poll", "Or an institution or a venue of your own, as file.py:Class, with its own keys.")
    size: int = key(100, "People in the arm. Newcomers replace leavers each season.", ge=1, le=MAX_PEOPLE)
    members: dict[str, Annotated[int, Field(ge=0)]] | None = key(
        None, "Exact head-counts by type, in place of `size` and the types' shares."
    )
    draws: str | None = key(None, "Arms that give the same word have the same people and luck. By default, its name.")
    trained: float = key(0.0, "Each member's chance of being trained, from 0 to 1.", ge=0, le=1)
    first_season: int = key(1, "The season in which the arm starts.", ge=1)
    participation: Participation = key(Participation(), "How much this institution gets people to take part.")
    incentive: Literal["proper", "rank"] = key("proper", "What is rewarded: a proper score or profit, or rank.")

    @model_validator(mode="wrap")
    @classmethod
    def _sized_by_its_members(cls, given: Any, check: Any) -> Any:
        arm = check(given)
        if arm.members is None:
            return arm
        size = sum(arm.members.values())
        if not 1 <= size <= MAX_PEOPLE:
            raise problem_at(["members"], f"they must add up to between 1 and {MAX_PEOPLE:,} people, not {size:,}.")
        return arm.model_copy(update={"size": size})

    def __reduce__(self) -> tuple[Any, ...]:
        # An arm's class is put together for its kind, so another process cannot import it.
        return checked_arm, (self.model_dump(),)


class PollArm(BaseArm):
    """The keys of a poll."""

    shows_crowd: bool = key(False, "Whether members see the mean of the others' forecasts.")
    herding: float = key(0.5, "With shows_crowd, others weigh this times what a price would.", ge=0)


class TeamArm(BaseArm):
    """The keys of a poll in teams."""

    team_size: int = key(15, "People in a team.", ge=1)
    sharing: float = key(0.1145, "The chance that a member tells the team of a piece they found.", ge=0, le=1)
    herding: float = key(0.1934, "Teammates weigh this times what a price would, up to 1.", ge=0)
    encouragement: float = key(0.4, "Extra visits after a teammate's forecast, relative to one's own.", ge=0, le=20)


class EliteArm(TeamArm):
    """The keys of elite teams."""

    first_season: int = key(2, "The season in which the arm starts.", ge=2)
    share: float = key(0.02, "The share of each other poll that is promoted after a season.", gt=0, le=1)


class MarketArm(BaseArm):
    """The keys of a market."""

    parallel: int = key(1, "The number of separate markets that the traders are split into.", ge=1, le=100)
    merge_day: int | None = key(None, "The day of each season on which they merge, if they do.", ge=1)
    merge_into: int = key(1, "The number of markets after the merger.", ge=1)
    cash: float = key(100.0, "Dollars that each trader starts a season with.", ge=0, le=MAX_DOLLARS)
    grants: float = key(225.0, "Further dollars, paid evenly over the season.", ge=0, le=MAX_DOLLARS)
    grant_step: float = key(5.0, "Dollars in each payment.", ge=0.01)
    attention: float = key(
        0.5, "Glances at a price, relative to visits. One that looks wrong draws a visit.", ge=0, le=20
    )

    @model_validator(mode="after")
    def _check_merger(self) -> Self:
        if self.merge_into > self.parallel:
            raise ValueError("merge_into is more than parallel.")
        return self

    @property
    def mean_dollars(self) -> float:
        """What a trader has been given by the middle of a season."""
        return self.cash + self.grants / 2


@lru_cache(maxsize=256)
def _keys_of(kind: Any) -> type[Section]:
    """An institution's keys, with those of the venue that it runs; or a venue's, with those of any market."""
    if issubclass(kind, Venue):
        return settings_of(kind, base=MarketArm)
    venue: Any = getattr(kind, "venue", None)
    runs_a_venue = isinstance(venue, type)
    return settings_of(kind, venue) if runs_a_venue else settings_of(kind)


def _built_in(kind: str, keys: type[Section], description: str) -> type[Section]:
    only_this_kind: Any = (Literal[kind], key(kind, description))
    return create_model(f"{kind.title()}Arm", __base__=keys, kind=only_this_kind)


BUILT_IN = {
    "poll": _built_in("poll", PollArm, "An opinion poll."),
    "team": _built_in("team", TeamArm, "A poll in teams."),
    "elite": _built_in("elite", EliteArm, "Teams promoted from the other polls; `size` is the most it holds."),
    "cda": _built_in("cda", _keys_of(Auction), "A continuous double auction."),
    "lmsr": _built_in("lmsr", _keys_of(Lmsr), "A market run by the logarithmic market scoring rule."),
    "parimutuel": _built_in("parimutuel", _keys_of(Parimutuel), "A pool of bets, shared among the winners."),
}


def _keys_for(kind: Reference) -> type[Section]:
    if isinstance(kind, str) and kind in BUILT_IN:
        return BUILT_IN[kind]
    if not plugins.is_users(kind):
        raise ValueError(f"kind must be {listing(BUILT_IN)} or file.py:Class, not '{kind}'.")
    found = plugins.load(kind)
    if isinstance(found, type) and issubclass(_keys_of(found), BaseArm):
        return _keys_of(found)
    raise ValueError(f"{kind} must be a subclass of simulator.Institution or of simulator.Venue.")


def checked_arm(given: Any) -> Any:
    """Check an arm against the keys that its kind declares."""
    if isinstance(given, BaseArm):
        given = dict(given)
    kind = given.get("kind", "poll") if isinstance(given, Mapping) else "poll"
    if isinstance(kind, str) and kind.lower() in BUILT_IN:
        kind = kind.lower()
    try:
        keys = _keys_for(plugins.as_reference(kind))
    except ValueError as error:
        raise problem_at(["kind"], str(error)) from error
    return keys.model_validate(given)


def _with_its_own_keys(arm: BaseArm, how: SerializationInfo) -> Any:
    return arm.model_dump(mode=how.mode, exclude_defaults=how.exclude_defaults)


class _UsersArm(BaseArm, extra="allow"):
    """For editors, which cannot know the keys of a user's class."""

    kind: str = Field(description="An institution or a venue of your own, as file.py:Class.", pattern=r"\.py:")


_ANY_ARM: Any = Union[*BUILT_IN.values(), _UsersArm]
Arm = Annotated[
    BaseArm, PlainValidator(checked_arm, json_schema_input_type=_ANY_ARM), PlainSerializer(_with_its_own_keys)
]


def subject_of(text: str) -> Key:
    """ARM/METHOD as a key. For an arm alone, the method is empty."""
    arm, _, method = text.partition("/")
    return Key(arm, method)


class Figure(Section):
    """A published figure, and how to measure the same in a simulation."""

    measure: Measure = key("brier", "A scoring rule, calibration, a measure of activity, or a fact.")
    of: str = key("", "The ARM/METHOD or the ARM that is measured; none for a fact about the questions.")
    minus: str = key("", "Another, whose measure is subtracted.")
    over: str = key("", "Another, by whose measure it is divided.")
    questions: Literal["all", "yes-no", "short", "long"] = key(
        "all", "For a scoring rule, those that count. Long ones last more than the median."
    )
    third: Literal["first", "middle", "last"] | None = key(None, "For a scoring rule, that third of their lives.")
    value: float = key(..., "The published value.")
    bound: Literal["at least", "at most"] | None = key(None, "If the value is only a bound, which kind.")
    tolerance: float | None = key(None, "How far off still matches. `twin` fits the figures that have one.", gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.minus and self.over:
            raise ValueError("give minus or over, not both.")
        low, high = _RANGES.get(self.measure, (-inf, inf))
        if not (self.minus or self.over or low <= self.value <= high):
            raise ValueError(f"{self.measure} runs from {low} to {high}, so it cannot be {self.value:g}.")
        if self.measure not in RULES and (self.third or self.questions != "all"):
            raise ValueError(f"questions and third go with a scoring rule, and {self.measure} is none.")
        if self.measure in OF_QUESTIONS:
            if self.of or self.minus or self.over:
                raise ValueError(f"{self.measure} is about the questions, so it takes no `of`, `minus` or `over`.")
            return self
        needs_method = self.measure in OF_A_METHOD
        for arm, method in self.subjects:
            if not arm or bool(method) != needs_method:
                example = "ARM/METHOD, as in `of: team/gjp`" if needs_method else "an arm, as in `of: team`"
                raise ValueError(f"{self.measure} is a measure of {example}.")
        return self

    @property
    def subjects(self) -> list[Key]:
        """What is measured, and then what it is compared with, if anything."""
        other = self.minus or self.over
        return [subject_of(self.of), subject_of(other)] if other else [subject_of(self.of)]

    @property
    def name(self) -> str:
        """Such as 'brier of team/gjp minus market/last-price, long questions'."""
        name = self.measure
        for word in ("of", "minus", "over"):
            if subject := getattr(self, word):
                name += f" {word} {subject}"
        if self.questions != "all":
            name += f", {self.questions} questions"
        if self.third:
            name += f", {self.third} third"
        return name


class Questions(Section):
    """What is asked, and when."""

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

    def shares_by_options(self) -> dict[int, float]:
        """The expected share of the questions that have each number of options or bins."""
        several = (1 - self.by_date - self.numeric) * (self.multi_option + self.ordered)
        counts = range(3, self.max_options + 1)
        shares = {2: 1 - self.numeric - several} | dict.fromkeys(counts, several / len(counts))
        shares[self.bins] = shares.get(self.bins, 0) + self.numeric
        return shares


class Evidence(Section):
    """What there is to know about a question."""

    pieces: int = key(60, "Independent pieces of evidence on each question.", ge=1, le=500)
    early: float = key(0.6995, "The share that is out on the first day. The rest comes evenly.", ge=0, le=1)
    news: bool = key(True, "If false, all evidence is out on the first day, and no question closes early.")
    remainder: float = key(0.06823, "The share of variance that nobody learns before the close.", ge=0.001, le=1)
    overlap: float = key(0.5162, "The spread of log prominence: higher, people find the same few pieces.", ge=0, le=6)
    lure: float = key(0.3342, "The standard deviation, in log-odds, of a cue that means nothing.", ge=0)


class Plausible(Section):
    """One key's values in the plausible worlds."""

    best: float | list[float] = key(..., "The key's value in the best fit.")
    others: list[float | list[float]] = key(..., "Its value in each plausible world.", min_length=1)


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
        if isinstance(arm, EliteArm) and arm.members:
            raise ValueError(f"arms.{name} takes its people from the other polls, so it cannot have members.")
        for hired in arm.members or ():
            if hired not in self.population.type_names:
                known = dict.fromkeys([*self.population.type_names, *BUNDLED_TYPES])
                raise ValueError(f"arms.{name}.members: there is no type '{hired}'. {suggest(hired, known)}")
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
        population = self.population
        days = min(self.questions.median_days, self.questions.days) - 1
        visits = 0.0
        for arm in self.arms.values():
            for name, count in (arm.members or {TYPICAL: arm.size}).items():
                activity = values_at(population.trait_of(name, "activity"), percentiles).clip(0, 100)
                rates = activity**arm.participation.skew * arm.participation.activity
                rate = np.minimum(rates, 100).mean()
                if isinstance(arm, TeamArm):
                    rate *= 1 + arm.encouragement
                if isinstance(arm, MarketArm):
                    rate *= 1 + arm.attention
                people = count * (1 + self.manipulators.count / arm.size)
                visits += people * (1 + rate * days / 100)
        return visits * self.questions.count * self.seasons
