"""Published figures: what a real tournament showed, and how to measure the same in a simulation."""

from math import inf
from typing import Any, Literal, Self

from pydantic import model_validator

from simulator.evaluation.baseline import Key
from simulator.sections import Section, key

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


def subject_of(text: str) -> Key:
    """ARM/METHOD as a key. For an arm alone, the method is empty."""
    arm, _, method = text.partition("/")
    return Key(arm, method)


class Figure(Section):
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
