"""What the tests of numeric tables share."""

from tests.readers.tables import file

LONG = "forecaster,question,quantile,value"
WIDE = "forecaster,question,p10,p50,p90"
BINS = "forecaster,question,bin_lower,bin_upper,probability"
ANN = {0.1: 10, 0.5: 20, 0.9: 40}
JUNE_30 = 19_904


def quantiles(tournament, forecaster="a", question="q"):
    rows = tournament.forecasts
    rows = rows[(rows["forecaster"] == forecaster) & (rows["question"] == question)]
    return dict(zip(rows["quantile"], rows["value"], strict=True))


def quartiles(tournament, **whose):
    return [quantiles(tournament, **whose)[level] for level in (0.25, 0.5, 0.75)]


def bounds(tournament):
    return tournament.questions.loc[0, ["lower", "open_lower", "upper", "open_upper"]].tolist()


def questions(text):
    return file(text, "q.csv")


MIXED = (
    "forecaster,question,option,probability,p10,p50,p90,outcome / a,rain,,0.7,,,,yes / a,hue,red,0.6,,,,blue"
    " / a,hue,blue,0.3,,,,blue / a,hue,grey,0.1,,,,blue / a,q,,,10,20,40,1 / a,when,,,2024-06-30,,2024-07-30,"
)
