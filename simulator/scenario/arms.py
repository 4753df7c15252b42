"""An arm's keys. Arms differ in rules, participation and training, never in accuracy."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, Self, Union

from pydantic import Field, PlainSerializer, PlainValidator, SerializationInfo, create_model, model_validator

from simulator import plugins
from simulator.errors import listing
from simulator.markets.accounts import MAX_DOLLARS
from simulator.markets.auction import Auction
from simulator.markets.lmsr import Lmsr
from simulator.markets.parimutuel import Parimutuel
from simulator.markets.venue import Venue
from simulator.sections import Reference, Section, key, problem_at, settings_of


class Participation(Section):
    coverage: float = key(1.0, "Multiplies each member's chance to take up a question.", ge=0)
    activity: float = key(1.0, "Multiplies their rate of return visits.", ge=0, le=1000)
    skew: float = key(1.0, "Their activity is first raised to this power; above 1, a few do most.", ge=0, le=4)
    attrition: float = key(1.0, "Multiplies their chance to quit.", ge=0)


class BaseArm(Section):
    kind: Reference = key("poll", "Or an institution or a venue of your own, as file.py:Class, with its own keys.")
    size: int = key(100, "People in the arm. Newcomers replace leavers each season.", ge=1, le=100_000)
    trained: float = key(0.0, "Each member's chance of being trained.", ge=0, le=1)
    first_season: int = key(1, "The season in which the arm starts.", ge=1)
    participation: Participation = key(Participation(), "How much this institution gets people to take part.")
    incentive: Literal["proper", "rank"] = key("proper", "What is rewarded: a proper score or profit, or rank.")

    def __reduce__(self) -> tuple[Any, ...]:
        # An arm's class is put together for its kind, so another process cannot import it.
        return checked_arm, (self.model_dump(),)


class PollArm(BaseArm):
    shows_crowd: bool = key(False, "Whether members see the mean of the others' forecasts.")
    herding: float = key(0.5, "With shows_crowd, others weigh this times what a price would.", ge=0)


class TeamArm(BaseArm):
    team_size: int = key(15, "People in a team.", ge=1)
    sharing: float = key(0.1145, "The chance that a member tells the team of a piece they found.", ge=0, le=1)
    herding: float = key(0.1934, "Teammates weigh this times what a price would, up to 1.", ge=0)
    encouragement: float = key(0.4, "Extra visits after a teammate's forecast, relative to one's own.", ge=0, le=20)


class EliteArm(TeamArm):
    first_season: int = key(2, "The season in which the arm starts.", ge=2)
    share: float = key(0.02, "The share of each other poll that is promoted after a season.", gt=0, le=1)


class MarketArm(BaseArm):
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
