"""Peer and baseline scores of a Metaculus download, against values worked by hand and a plain loop."""

import ast
from itertools import pairwise
from math import log

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import read
from tests.readers.test_metaculus import forecast, question, ranged, table

COLOURS = ["Red", "Blue", "Green", "Other"]


def day(number):
    return str(pd.Timestamp("2024-03-01", tz="UTC") + pd.Timedelta(days=number))


def ten_days(row, **cells):
    dates = dict.fromkeys(["Scheduled Close Time", "Actual Close Time", "Resolution Known Time"], day(10))
    return row | dates | {"Open Time": day(0), "Include Bots in Aggregates": False} | cells


def colours(number, resolution, current=COLOURS):
    return ten_days(question(number, resolution, COLOURS)) | {"MC Options (Current)": str(current)}


def download(forecasts, questions, **options):
    return read(table(forecasts), table(questions), **options)


def board(source):
    return simulator.rank(source, score="peer").leaderboard.set_index("forecaster").sort_index()


def approx(*values):
    return pytest.approx(values, abs=0.005)


ADDED = [
    forecast(1, 1, day(0), [0.1, 0.1, None, 0.8], end=day(5)),
    forecast(1, 2, day(0), [0.45, 0.45, None, 0.1], end=day(5)),
    forecast(1, 1, day(5), [0.1, 0.1, 0.7, 0.1]),
    forecast(1, 2, day(5), [0.05, 0.05, 0.8, 0.1]),
]
BOTS = [
    forecast(1, 1, day(0), 0.8),
    forecast(1, 2, day(0), 0.6),
    forecast(1, 3, day(0), 0.02) | {"Is Bot": True},
    forecast(2, 1, day(0), 0.6),
    forecast(2, 4, day(0), 0.9),
]
TWO = [ten_days(question(1)), ten_days(question(2))]


def test_an_option_added_later_was_part_of_the_catch_all():
    scores = board(download(ADDED, [colours(1, "Green")]))
    # 50 ln(0.8 / 0.1) + 50 ln(0.7 / 0.8); and 50 log3(3 * 0.8) + 50 log4(4 * 0.7).
    assert tuple(scores["peer"]) == approx(97.30, -97.30)
    assert tuple(scores["baseline"]) == approx(76.98, -12.84)
    assert scores["skill"].idxmax() == "user1"


@pytest.mark.parametrize(("current", "chances"), [(COLOURS, [0.4, 0.4]), (["Red", "Blue", "Other"], [0, 0.8])])
def test_a_removed_option_gets_no_share_of_the_catch_all(current, chances):
    forecasts = download(ADDED[:1], [colours(1, "Red", current)]).forecasts
    assert forecasts["probability"][2:4].tolist() == pytest.approx(chances)


def test_bots_are_rivals_only_where_the_question_includes_them():
    scores = board(download(BOTS, TWO))
    # 100 ln(0.8 / 0.6) on the first question, 100 ln(0.9 / 0.6) on the second, and 200 ln(0.02 / sqrt(0.48)).
    assert tuple(scores["peer"]) == approx(-11.78, -28.77, -709.01, 40.55)
    included = [row | {"Include Bots in Aggregates": True} for row in TWO]
    assert board(download(BOTS, included))["peer"]["user2"] == pytest.approx(100 * log(0.6 / 0.016**0.5))


def test_a_bot_that_is_nobodys_rival_takes_no_prize():
    scores = board(download([*BOTS[:2], BOTS[2] | {"Probability Yes": 0.99}], TWO))
    assert scores["peer"].idxmax() == "user3"
    assert scores["prize_share"].tolist() == [1, 0, 0]


def test_bots_without_people_are_each_others_rivals():
    rows = [*BOTS[:3], forecast(1, 5, day(0), 0.04) | {"Is Bot": True}]
    scores = board(download(rows, TWO, where="Is Bot=True"))
    assert tuple(scores["peer"]) == approx(-69.31, 69.31)


def test_the_scheduled_life_counts_however_long_it_is():
    rows = [
        forecast(1, 1, day(0), 0.9),
        forecast(1, 2, day(1), 0.3),
        forecast(2, 1, day(0), 0.2),
        forecast(2, 2, day(0), 0.3),
    ]
    tournament = download(rows, [TWO[0] | {"Scheduled Close Time": "2300-01-01 00:00:00+00:00"}, TWO[1]])
    # From March 2024 to 2300 is 100,747 days.
    assert board(tournament)["peer"]["user1"] == pytest.approx(100 * log(2 / 3) + 100 * log(3) * 9 / 100_747)
    assert tournament.questions["deadline"].isna().tolist() == [True, False]


def on_the_last_day(stated):
    """The range ends at some time on 31 March, and the outcome is at 15:00."""
    about = ranged(7, "date", "2024-03-31T15:00:00+00:00", ["2024-03-01", "2024-03-16", "2024-03-31"], open_upper=True)
    lists = ["[0, 0.1, 0.9]", "[0, 0.1, 0.3]"]
    rows = [
        forecast(7, person, day(0), None) | {"Continuous CDF": cdf, "Probability of Resolution": chance}
        for person, (cdf, chance) in enumerate(zip(lists, stated, strict=True))
    ]
    return rows, [ten_days(about)]


@pytest.mark.parametrize(
    ("stated", "chances", "baseline"),
    [([0.8, 0.2], [0.8, 0.2], 0.95 / 2), ([0.1, 0.7], [0.1, 0.7], 0.05), ([0.123, 0.123], [0.1, 0.7], 0.05)],
    ids=["within", "beyond", "in no bin"],
)
def test_the_site_says_which_bin_a_date_fell_in(stated, chances, baseline):
    scores = board(download(*on_the_last_day(stated)))
    assert scores["baseline"].tolist() == pytest.approx(50 * np.log(np.divide(chances, baseline)))
    assert scores["peer"].tolist() == pytest.approx(50 * np.log(np.divide(chances, chances[::-1])))


def test_a_row_of_totals_is_no_question():
    tournament = download(BOTS, [*TWO, ten_days(question(3)), {"Question ID": "Total", "Question Weight": 3}])
    assert tournament.questions["question"].tolist() == ["1", "2", "3"]


def random_download(seed):
    """People and bots come and go on a yes/no question, one with a far close, and one that gains an option."""
    rng = np.random.default_rng(seed)
    questions = [
        ten_days(question(1), **{"Include Bots in Aggregates": bool(seed % 2), "Question Weight": 0.5}),
        ten_days(question(2, "no"), **{"Scheduled Close Time": day(80_000)}),
        colours(3, COLOURS[1 + seed % 3]) | {"Scheduled Close Time": day(16)},
    ]
    # Someone is always there, as the site's own arithmetic is off where a crowd leaves all at once.
    spells = [(number, 0, start, start + 5) for number in (1, 2, 3) for start in (0, 5)]
    for number, person, half in np.ndindex(3, 5, 2):
        start, end = 5 * half + np.sort(rng.choice(11, 2, replace=False)) / 2
        spells.append((number + 1, person + 1, start, end))
    rows = []
    for number, person, start, end in spells:
        chances = (0.01 + 0.96 * rng.dirichlet(np.ones(4))).tolist()
        if start < 5:
            chances = [*chances[:2], None, chances[2] + chances[3]]
        row = forecast(number, person, day(start), chances if number == 3 else chances[0], end=day(end))
        rows.append(row | {"Is Bot": person > 3})
    return rows, questions


def chance_and_options(row, about):
    if row["Probability Yes"]:
        return row["Probability Yes"] if about["Resolution"] == "yes" else 1 - row["Probability Yes"], 2
    chances = ast.literal_eval(row["Probability Yes Per Category"])
    return chances[COLOURS.index(about["Resolution"])] or chances[-1], 4 - chances.count(None)


def plain_scores(rows, questions):
    """The site scores each stretch between changes of the rivals, on the forecasts that stand at its start."""
    scores = pd.DataFrame(0.0, sorted({row["Forecaster Username"] for row in rows}), ["peer", "baseline"])
    for about in questions:

        def share(start, end, about=about):
            life = pd.Timestamp(about["Scheduled Close Time"]) - pd.Timestamp(day(0))
            return about["Question Weight"] * ((pd.Timestamp(end) - pd.Timestamp(start)) / life)

        own = [row for row in rows if row["Question ID"] == about["Question ID"]]
        rivals = [row for row in own if about["Include Bots in Aggregates"] or not row["Is Bot"]]
        changes = sorted({row[moment] for row in rivals for moment in ("Start Time", "End Time")})
        for row in own:
            chance, options = chance_and_options(row, about)
            name = row["Forecaster Username"]
            scores.loc[name, "baseline"] += (
                100 * log(chance * options, options) * share(row["Start Time"], row["End Time"])
            )
            for start, end in pairwise(changes):
                crowd = [
                    log(chance_and_options(rival, about)[0])
                    for rival in rivals
                    if rival["Start Time"] <= start < rival["End Time"]
                ]
                if len(crowd) > 1 and row["Start Time"] <= start < row["End Time"]:
                    lead = (log(chance) - np.mean(crowd)) * len(crowd) / (len(crowd) - 1)
                    scores.loc[name, "peer"] += 100 * lead * share(start, end)
    return scores


@pytest.mark.parametrize("seed", range(3))
def test_the_scores_agree_with_a_plain_loop(seed):
    rows, questions = random_download(seed)
    expected = plain_scores(rows, questions)
    assert board(download(rows, questions))[["peer", "baseline"]].to_numpy() == pytest.approx(
        expected.to_numpy(), abs=1e-6
    )


def test_what_the_scores_need_is_exported_and_stored_but_hidden_from_aggregators():
    rows, questions = random_download(1)
    date_rows, date_questions = on_the_last_day([0.8, 0.2])
    tournament = download(rows + date_rows, questions + date_questions)

    def peeking(probabilities, peer_rival):
        return 0.5

    assert "no column 'peer_rival'" in str(simulator.compare(tournament, peeking, out="stored", report=False))
    simulator.export(tournament, "plain")
    expected = board(tournament)[["peer", "baseline"]]
    for copy in ("stored", "plain"):
        pd.testing.assert_frame_equal(board(copy)[["peer", "baseline"]], expected)
