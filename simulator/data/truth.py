"""What only a simulation knows. It goes to the evaluation, never to an aggregator."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Truth:
    """What only a simulation knows: exact posteriors, and everyone's real traits.

    Attributes
    ----------
    oracle : DataFrame
        `question`, `option`, `time` and the `probability` given all the evidence released so far, with a row
        whenever it changes.
    knowledge : DataFrame
        The same for each `arm`, given all the evidence that its members have seen.
    traits : DataFrame
        `arm`, `forecaster`, `type`, `trained`, and one column a trait.

    Examples
    --------
    >>> import simulator
    >>> _, truth = simulator.simulate({"questions": {"count": 10, "one_shot": True}, "arms": {"poll": {"size": 5}}})
    >>> truth
    <Truth: oracle and knowledge on 10 questions, traits of 5 forecasters>
    """

    oracle: pd.DataFrame
    knowledge: pd.DataFrame
    traits: pd.DataFrame

    def __repr__(self) -> str:
        questions = self.oracle["question"].nunique()
        return f"<Truth: oracle and knowledge on {questions:,} questions, traits of {len(self.traits):,} forecasters>"

    def tables(self) -> dict[str, pd.DataFrame]:
        """The three tables, by name."""
        return dict(vars(self))
