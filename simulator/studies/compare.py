from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from simulator._utils.errors import InputError, option
from simulator._utils.output import claims_out
from simulator._utils.sections import checked
from simulator.evaluation.methods import Aggregators, file_references, parse_methods, resolve_methods
from simulator.evaluation.result import Result
from simulator.evaluation.settings import AsOf, End, Protocol, Settings, Silence, Weighting
from simulator.readers.options import ReadingKeywords, ReadOptions, lists_keywords
from simulator.readers.sources import Source, open_source
from simulator.studies.inputs import carrying_meta, check_has_meta, check_whole, data_files, plugin_files
from simulator.studies.scoring import DEFAULT_AGGREGATORS, Destination, score


class CompareKeywords(ReadingKeywords, total=False):
    """The keywords for reading, and the keys of a scenario's `evaluation` section."""

    protocol: Protocol | None
    as_of: AsOf | None
    baseline: str | None
    judge: str | None
    weighting: Weighting | None
    end: End | None
    silence: Silence | None
    folds: int | None
    test_share: float | None
    first_fit: int | None
    refit_growth: float | None
    snapshots: int | None
    log_floor: float | None
    min_coverage: float | None
    bootstrap: int | None
    initialisations: int | None
    kelly: float | None
    spread: float | None
    fee: float | None


@lists_keywords
@claims_out
def compare(
    source: Source,
    aggregators: Aggregators = None,
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    report: bool = True,
    **keywords: Unpack[CompareKeywords],
) -> Result:
    """Score aggregators on resolved questions, out of sample.

    A setting left at None is the source's own, if it is a result or a named set, and otherwise the default.

    Parameters
    ----------
    source : path, str, DataFrame, Tournament or Result
        Anything that `read` takes. Of a run, every replicate is scored.
    aggregators : optional
        A list of names, functions, classes, instances and loaded fits; one of those; names with commas; or a dict
        from labels to any of them. An instance is copied for each fold. By default, the common methods that
        suit the questions.
    protocol : {"walk-forward", "prior-season", "holdout", "kfold"}, optional
        What fits may learn from. By default walk-forward for timed data, else kfold.
    as_of : str, date or timedelta, optional
        Score one day a question: a date, a time before the close such as ``"7d"``, or ``"final"``.
    baseline : str, optional
        ``"ARM/AGGREGATOR"``. By default the market's price, else the first arm's mean.
    judge : str, optional
        The aggregator that stands for each poll when arms are compared. By default the mean.
    weighting : {"scheduled", "equal", "days"}, optional
        How questions are weighted.
    end, silence, folds, test_share, first_fit, refit_growth, snapshots, log_floor, min_coverage : optional
        As under `evaluation` in `schema()`.
    bootstrap, initialisations : int, optional
        Resamples of the forecasters without refitting, and trainings of each network.
    kelly, spread, fee : float, optional
        As for `bet`, where there is both a poll and a market.
    seed : int, optional
        The seed of splits and resamples.
    out, overwrite, report
        As for `run`.

    Returns
    -------
    Result

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> table = pd.DataFrame({"forecaster": ["ann", "bob"], "question": "q", "probability": [0.9, 0.5], "outcome": 1})
    >>> def boldest(probabilities):
    ...     return max(probabilities, key=lambda p: abs(p - 0.5))
    >>> result = simulator.compare(table, ["mean", boldest])
    >>> result.aggregator_scores["brier"].round(2).tolist()
    [0.18, 0.02]
    """
    given: dict[str, Any] = {name: value for name, value in keywords.items() if name in Settings.model_fields}
    reading: dict[str, Any] = {name: value for name, value in keywords.items() if name not in given}
    options = ReadOptions(**reading)
    checked(Settings, given, "compare")
    if seed is not None:
        check_whole("seed", seed, least=0)
    specs = parse_methods(DEFAULT_AGGREGATORS if aggregators is None else aggregators)
    # A mistake in them should not wait for the data to be read.
    methods = resolve_methods(specs)
    options = carrying_meta(source, options, methods)

    destination = None
    if out:
        if isinstance(source, str | Path) and Path(source).resolve().is_relative_to(Path(out).resolve()):
            raise InputError(f"{option('out', str(out))} holds the data being read. Choose another.")
        inputs = data_files(source, options) + plugin_files(file_references(specs))
        destination = Destination(Path(out), "compare", overwrite, report, inputs)
        destination.check()

    data = open_source(source, options)
    check_has_meta(data.tournament, methods)
    if seed is not None:
        data = replace(data, seed=int(seed))
    return score(data, specs, Settings(**{**data.settings, **given}), destination)
