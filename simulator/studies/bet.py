from copy import deepcopy

from simulator._utils.sections import checked
from simulator.evaluation.result import Result
from simulator.evaluation.settings import Settings
from simulator.report.sections.betting import Betting, betting_of
from simulator.report.views import require_result


def bet(
    result: Result, *, kelly: float | None = None, spread: float | None = None, fee: float | None = None
) -> Betting:
    """Ask whether a poll knows something that a market does not.

    Each pool is blended with the price, by a weight learned out of sample, and is bet against it. A pool meets only a
    price that is as recent as itself. An option left at None is the result's own setting.

    Parameters
    ----------
    result : Result
        From `run`, `compare` or `load_result`, with a poll and a market. The first replicate is used.
    kelly : float, optional
        The share of the Kelly stake to bet. By default 0.25.
    spread : float, optional
        The gap from bid to ask: each contract costs half of it more than its price, or the recorded ask if that is
        higher. By default 0.02.
    fee : float, optional
        The share of a contract's winnings that the market keeps. By default 0.

    Returns
    -------
    Betting

    References
    ----------
    Kelly, J. L. (1956). A new interpretation of information rate. Bell System Technical Journal 35, 917-926.

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> poll = pd.DataFrame({"forecaster": ["ann"], "question": "rain", "probability": 0.8, "outcome": 1})
    >>> prices = pd.DataFrame({"question": ["rain"], "price": 0.5})
    >>> result = simulator.compare(poll, "mean", prices=prices)
    >>> simulator.bet(result, kelly=1, spread=0).returns[["staked", "profit"]].round(2)
       staked  profit
    0    60.0    60.0
    """
    require_result(result, Result, "run", "compare")
    given = {"kelly": kelly, "spread": spread, "fee": fee}
    changes = {name: value for name, value in given.items() if value is not None}
    settings = checked(Settings, result.settings.model_dump() | changes, "bet")
    # The report reads the same tables, and must not see a user's changes.
    return deepcopy(betting_of(result, settings))
