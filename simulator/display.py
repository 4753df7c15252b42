"""What every result shares: it explains itself at the prompt and in a notebook, and gives a table for a paper."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd

from simulator.formatting import as_latex, as_markdown, as_text, cells

ROWS_AT_THE_PROMPT = 10
ROWS_IN_A_NOTEBOOK = 40
SENTENCES_AT_THE_PROMPT = 4


class Displayed(ABC):
    @abstractmethod
    def heading(self) -> str:
        """What the result is, in a line."""

    @abstractmethod
    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The main table, for reading. Intervals are text, with this many decimals."""

    def findings(self) -> list[str]:
        """What it shows, in sentences."""
        return []

    def caveats(self) -> list[str]:
        """What a reader must know to trust it."""
        return []

    def to_markdown(self, digits: int = 3) -> str:
        """The summary as a Markdown table."""
        return as_markdown(self.summary(digits), digits)

    def to_latex(self, digits: int = 3) -> str:
        """The summary as a LaTeX `tabular`, which needs the booktabs package."""
        return as_latex(self.summary(digits), digits)

    def __repr__(self) -> str:
        table = as_text(self.summary(), most=ROWS_AT_THE_PROMPT)
        lines = [self.heading(), table, *self.findings()[:SENTENCES_AT_THE_PROMPT]]
        if self.caveats():
            lines.append(f"Notes: {len(self.caveats())}, in caveats().")
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        # These classes keep a notebook from reading dollar signs as mathematics.
        parts = ['<div class="tex2jax_ignore mathjax_ignore">', f"<p><strong>{escape(self.heading())}</strong></p>"]
        parts += [f"<p>{escape(sentence)}</p>" for sentence in self.findings()]
        parts.append(cells(self.summary()).to_html(index=False, max_rows=ROWS_IN_A_NOTEBOOK, border=0))
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.caveats())
        if notes:
            parts.append(f"<details><summary>Notes</summary><ul>{notes}</ul></details>")
        return "\n".join([*parts, "</div>"])
