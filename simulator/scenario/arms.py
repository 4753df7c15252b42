"""The institutions. Arms differ in rules, participation and training, never in accuracy."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Tag, model_validator

from simulator.sections import Section, key


class Participation(Section):
    coverage: float = key(1.0, "Multiplies each member's chance to take up a question.", ge=0)
    activity: float = key(1.0, "Multiplies their rate of return visits.", ge=0, le=1000)
    skew: float = key(1.0, "Their activity is first raised to this power; above 1, a few do most.", ge=0, le=4)
    attrition: float = key(1.0, "Multiplies their chance to quit.", ge=0)


class BaseArm(Section):
    size: int = key(100, "People in the arm. Newcomers replace leavers each season.", ge=1, le=100_000)
    trained: float = key(0.0, "Each member's chance of being trained.", ge=0, le=1)
    first_season: int = key(1, "The season in which the arm starts.", ge=1)
    participation: Participation = key(Participation(), "How much this institution gets people to take part.")


class PollArm(BaseArm):
    kind: Literal["poll"] = key("poll", "An opinion poll.")
    shows_crowd: bool = key(False, "Whether members see the mean of the others' forecasts.")
    herding: float = key(0.5, "With shows_crowd, others weigh this times what a price would.", ge=0)


class BaseTeamArm(BaseArm):
    team_size: int = key(15, "People in a team.", ge=1)
    sharing: float = key(0.13, "The chance that a member tells the team of a piece they found.", ge=0, le=1)
    herding: float = key(0.5, "Teammates weigh this times what a price would, up to 1.", ge=0)
    encouragement: float = key(0.4, "Extra visits after a teammate's forecast, relative to one's own.", ge=0, le=20)


class TeamArm(BaseTeamArm):
    kind: Literal["team"] = key("team", "A poll in teams.")


class EliteArm(BaseTeamArm):
    kind: Literal["elite"] = key("elite", "Teams promoted from the other polls; `size` is the most it holds.")
    first_season: int = key(2, "The season in which the arm starts.", ge=2)
    share: float = key(0.02, "The share of each other poll that is promoted after a season.", gt=0, le=1)


class BaseMarketArm(BaseArm):
    parallel: int = key(1, "The number of separate markets that the traders are split into.", ge=1, le=100)
    merge_day: int | None = key(None, "The day of each season on which they merge, if they do.", ge=1)
    merge_into: int = key(1, "The number of markets after the merger.", ge=1)
    cash: float = key(100.0, "Dollars that each trader starts a season with.", ge=0)
    grants: float = key(225.0, "Further dollars, paid evenly over the season.", ge=0)
    grant_step: float = key(5.0, "Dollars in each payment.", ge=0.01)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.merge_into > self.parallel:
            raise ValueError("merge_into is more than parallel.")
        return self


class MarketMaker(Section):
    contracts: int = key(0, "Contracts it offers at each rung when a question opens; 0 for no maker.", ge=0)
    step: int = key(5, "Cents between the rungs of its ladder around even odds.", ge=1, le=49)


class AuctionArm(BaseMarketArm):
    kind: Literal["cda"] = key("cda", "A continuous double auction.")
    market_maker: MarketMaker = key(MarketMaker(), "A maker that seeds each book and knows no evidence.")


class LmsrArm(BaseMarketArm):
    kind: Literal["lmsr"] = key("lmsr", "A market run by the logarithmic market scoring rule.")
    liquidity: float = key(100.0, "b, in dollars: the maker loses at most b ln K on K options.", ge=1)


def _kind(given: Any) -> str:
    return f"<{given.get('kind', 'poll') if isinstance(given, dict) else getattr(given, 'kind', 'poll')}>"


Arm = Annotated[
    Annotated[PollArm, Tag("<poll>")]
    | Annotated[TeamArm, Tag("<team>")]
    | Annotated[EliteArm, Tag("<elite>")]
    | Annotated[AuctionArm, Tag("<cda>")]
    | Annotated[LmsrArm, Tag("<lmsr>")],
    Discriminator(_kind, custom_error_type="kind", custom_error_message="kind must be poll, team, elite, cda or lmsr"),
]
