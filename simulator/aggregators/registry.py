"""Aggregators by name. A module loads only when one of its methods is wanted."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from simulator._utils import plugins
from simulator._utils.errors import InputError, suggest
from simulator._utils.sections import Reference
from simulator.aggregators.means import TRANSFORMS
from simulator.data.columns import META


@dataclass(frozen=True)
class Entry:
    """A built-in aggregator. `where` is its class, below this package; `fixed` has the arguments its name settles."""

    where: str
    stage: str
    summary: str
    fixed: dict[str, Any] = field(default_factory=dict)
    # Whether the answer depends on which side of a question is called yes.
    sided: bool = False
    # Whether it makes sense on numeric questions.
    on_numbers: bool = True
    # The extra columns without which it cannot run.
    columns: tuple[str, ...] = ()


_MEANS = dict(zip(TRANSFORMS, ("arithmetic", "geometric", "harmonic", "log-odds"), strict=True))


def _four(prefix: str, where: str, stage: str, summary: str, on_numbers: bool = True) -> dict[str, Entry]:
    """An entry for each of the four generalised means."""
    entries = {}
    for variant, word in _MEANS.items():
        sided = variant in ("geometric", "harmonic")
        fixed = {"variant": variant}
        entry = Entry(where, stage, summary.format(word), fixed, sided, on_numbers=on_numbers and not sided)
        entries[prefix + variant] = entry
    return entries


def _with_meta(where: str, summary: str) -> Entry:
    return Entry(where, "other", f"{summary} (needs meta-predictions)", on_numbers=False, columns=(META,))


BUILT_IN = {
    **_four("", "means.Mean", "simple", "The {} mean of everyone's latest forecasts"),
    "median": Entry("means.Median", "other", "The middle one of everyone's latest forecasts"),
    "team-median": Entry("means.TeamMedian", "other", "The mean of each team's median"),
    "trimmed": Entry("means.Trimmed", "other", "The mean without a share from each end"),
    "hd-trimmed": Entry("means.HighestDensityTrimmed", "other", "The mean of the narrowest window"),
    "recency-median": Entry("means.RecencyMedian", "other", "A median that favours recent forecasts"),
    "neyman": Entry("means.Neyman", "other", "Mean log-odds, pushed further from even odds the larger the crowd"),
    "gjp-decay": Entry("gjp.Gjp", "other", "gjp's recency filter alone", {"gamma": 0, "beta": 0, "a": 1}),
    "gjp-weights": Entry("gjp.Gjp", "other", "gjp's weights alone", {"decay": 1, "a": 1}),
    "gjp-extremize": Entry("gjp.Gjp", "other", "gjp's extremizing alone", {"decay": 1, "gamma": 0, "beta": 0}),
    "gjp": Entry("gjp.Gjp", "other", "Recent forecasts, weighted by record and updating, then extremized"),
    "extremized-logodds": Entry("regression.ExtremizedLogOdds", "other", "Mean log-odds with a fitted slope"),
    "platt": Entry("regression.Platt", "other", "Mean log-odds with a fitted slope and intercept"),
    "beta-pool": Entry("regression.BetaPool", "other", "A fitted Beta distribution function of the mean"),
    "contribution": Entry("weighted.Contribution", "other", "Weights from leave-one-out gains"),
    "select-crowd": Entry("weighted.SelectCrowd", "other", "The mean of the k best by track record"),
    "ridge": Entry("regression.Ridge", "other", "Penalised regression on each forecaster's gap to the crowd"),
    "irt": Entry("weighted.Irt", "other", "Weights from abilities, fitted together with the questions' difficulties"),
    "revealed": Entry("meta.Revealed", "other", "Reads disagreement as partly information and partly noise"),
    "pivot": _with_meta("meta.Pivot", "The mean, moved away from the mean guess at it"),
    "meta-weighted": _with_meta("meta.MetaWeighted", "Weights by how far each person expects to differ from the rest"),
    "knowledge-weighted": _with_meta("meta.KnowledgeWeighted", "The forecast of one who would guess the mean exactly"),
    **_four("weighted-", "weighted.WeightedMean", "weighted", "The {} mean with fitted weights"),
    "hk": Entry("mhk.Hk", "other", "Classic Hegselmann-Krause dynamics", {"variant": "mean"}, on_numbers=False),
    **_four("mhk-", "mhk.Mhk", "dynamic", "Modified Hegselmann-Krause dynamics with the {} mean", False),
    "mlp": Entry("nets.Mlp", "neural", "A multilayer perceptron with one input a forecaster", on_numbers=False),
    "lstm": Entry("nets.Lstm", "neural", "A recurrent network with one input a forecaster", on_numbers=False),
    "pretrained": Entry(
        "pretrained.Pretrained", "other", "A network trained on simulated tournaments", on_numbers=False
    ),
    "auto": Entry("auto.Auto", "other", "Logistic pools from cautious to bold, averaged by cross-validation"),
    "quantile-mean": Entry("numeric.QuantileMean", "other", "The mean of each quantile"),
    "quantile-median": Entry("numeric.QuantileMedian", "other", "The median of each quantile"),
    "widened": Entry("numeric.Widened", "other", "The quantile mean, stretched by a fitted factor"),
    "cooke": Entry("numeric.Cooke", "other", "The classical model: weights by calibration and information"),
    "last-price": Entry("prices.LastPrice", "other", "The day's last price"),
    "smoothed-price": Entry("prices.SmoothedPrice", "other", "A decaying mean of five end-of-day prices"),
    "extremized-price": Entry("prices.ExtremizedPrice", "other", "The last price, pushed away from even odds"),
}


def definition(reference: Reference) -> Any:
    """Return the class, function or instance that a name stands for."""
    if plugins.is_users(reference):
        return plugins.load(reference)
    name = str(reference)
    if name not in BUILT_IN:
        raise InputError(f"There is no aggregator '{name}'. {suggest(name, BUILT_IN)} Or give file.py:object.")
    module, _, member = BUILT_IN[name].where.rpartition(".")
    return getattr(import_module(f"simulator.aggregators.{module}"), member)
