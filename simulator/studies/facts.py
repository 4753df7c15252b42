from typing import Unpack

import pandas as pd

from simulator.readers.options import ReadingKeywords, ReadOptions, lists_keywords
from simulator.readers.sources import Source, open_source
from simulator.report.sections.facts import FACTS, facts_of


@lists_keywords
def facts(
    source: Source,
    **reading: Unpack[ReadingKeywords],
) -> pd.DataFrame:
    """Measure how a tournament unfolded, in the same way for a real one and a simulated one.

    The statistics say how often questions come true and close early, how a market's prices sharpen and move, and how a
    poll's members update and disagree. They cover the resolved questions with two options, where the first counts as
    yes. Whatever the data cannot give is left out.

    Parameters
    ----------
    source : path, str, DataFrame, Tournament or Result
        Anything that `read` takes.

    Returns
    -------
    DataFrame
        The `arm` (blank for facts about the questions), the `fact`, its `value` and its `meaning`. For a run, the
        value is the mean over the replicates that give one. Brier scores here run from 0 to 1.

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> table = pd.DataFrame({"user": ["ann", "bob"], "question": "rain", "forecast": [0.9, 0.5], "outcome": 1})
    >>> simulator.facts(table).set_index("fact")["value"].round(2).to_dict()
    {'share_true': 1.0, 'disagreement': 0.28, 'brier_ratio': 0.69}
    """
    data = open_source(source, ReadOptions(**reading))
    replicates = pd.concat([facts_of(tournament) for tournament, _ in data])
    table = replicates.groupby(["arm", "fact"], dropna=False, sort=False, as_index=False)["value"].mean()
    return table.assign(meaning=table["fact"].map(FACTS))
