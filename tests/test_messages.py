"""A mistake in a setting is told in a user's words, and a suggestion is made only when it is close."""

import re
from typing import Literal

import pytest

from simulator import InputError, Section, key
from simulator._utils.errors import suggest
from simulator._utils.sections import checked


class Fees(Section):
    entry: float = key(0.0, "Dollars to join.")


class Arm(Section):
    size: int = key(1, "People.", ge=1)
    measure: Literal["brier", "log", "accuracy"] = key("brier", "The score.")
    fees: Fees = key(Fees(), "What it costs.")
    members: dict[str, int] = key({}, "People by type.")
    days: list[int] = key([], "When it runs.")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sise": 2}, "unknown key 'sise'. Did you mean 'size'?"),
        ({"prize": 2}, "unknown key 'prize'. Choose from: size, measure, fees, members, days."),
        ({"measure": "breir"}, "measure: it cannot be 'breir'. Did you mean 'brier'?"),
        ({"measure": "crps"}, "measure: it cannot be 'crps'. Choose from: brier, log, accuracy."),
        ({"fees": 3}, "fees: it must be keys with values, as in {key: value} (got 3)."),
        ({"members": ["pro"]}, "members: it must be keys with values, as in {key: value} (got ['pro'])."),
        ({"days": 3}, "days: it must be a list, as in [first, second] (got 3)."),
        ({"size": "many"}, "size: it must be an integer (got 'many')."),
        ({"size": 0}, "size: it must be greater than or equal to 1 (got 0)."),
    ],
)
def test_a_wrong_setting_is_explained(given, message):
    with pytest.raises(InputError, match=re.escape(f"arm: {message}")):
        checked(Arm, given, "arm")


def test_a_suggestion_ignores_letter_case_and_keeps_that_of_the_choice():
    assert suggest("sprot", ["SPORT", "TOPIC"]) == "Did you mean 'SPORT'?"
