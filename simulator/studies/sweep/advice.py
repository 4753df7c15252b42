"""The result of a sweep with a `budget`: the recommendation, how sure it is, and cost against accuracy."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from simulator._utils.errors import counted
from simulator._utils.formatting import in_words, with_interval, with_interval_in_words
from simulator.evaluation.statistics import Estimate, mean_estimate
from simulator.evaluation.verdict import the_label
from simulator.report.drawing import (
    GREY,
    MARKERS,
    PALETTE,
    Axes,
    add_legend,
    axes_for,
    draw_panels,
    house_style,
    literal,
    nth,
    short,
)
from simulator.report.section import Section, TableStyle
from simulator.report.views import require_result
from simulator.report.writing import write_page
from simulator.studies.sweep.budget import MOST_OF_A_TYPE
from simulator.studies.sweep.cells import MEASURES
from simulator.studies.sweep.contests import end_of_range
from simulator.studies.sweep.figures import AXIS_OF, standings_figure
from simulator.studies.sweep.findings import Answer, about_measure, on_edges, paragraph, short_table
from simulator.studies.sweep.keys import key_titles
from simulator.studies.sweep.page import ABOUT_BARS, front_of, keys_section, style_for, worlds_sections
from simulator.studies.sweep.result import SweepResult
from simulator.studies.sweep.robustness import Robustness

ABOUT_MONEY = "Pay does not change effort in the model: a type behaves the same whatever it costs."
_ABOUT_COSTS = "A market's subsidy counts as the most that its maker can lose, and traders' cash does not count."
_MOST_ROWS = 4
_LONGEST_LABEL = 60
_STYLE = TableStyle(
    titles={"finalists": "The finalists, on fresh replicates", "tried": "Every design that was tried"},
    headings={"cost": "Cost ($)", "subsidy": "Subsidy ($)", "difference": "Behind the pick"},
    terms={
        "Behind the pick": "This design's score less that of the recommended one, in the same replicates.",
        "Search score": "Its mean score in the search. Compare only designs that had as many replicates.",
    },
    only_in_files=("cell",),
    never_folded=("finalists",),
)


@dataclass(eq=False, repr=False)
class Advice(SweepResult):
    """The result of `sweep` with a `budget`. Its `results` are those of the finalists, on fresh replicates.

    Attributes
    ----------
    budget : float
    tried : DataFrame
        Every `design` that ran, with its head-counts, swept values, `subsidy` and `cost`, and its score in the search.
    picks : dict
        By dollars, the design that the search picked for at most that sum.
    measure : str
        The column of `results` that ranks designs.
    recommended : str
        The pick for the whole budget or, if another clearly beats that on the fresh replicates, the best on those.

    Examples
    --------
    >>> import simulator
    >>> people = {"types": {"public": {"cost": 100}}}
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "population": people, "arms": {"poll": {}}}
    >>> advice = simulator.sweep({"scenario": scenario, "budget": 2000, "replicates": 2}, workers=1)
    >>> advice.tried["cost"].max().item()
    2000.0
    """

    budget: float = 0
    tried: pd.DataFrame = field(default_factory=pd.DataFrame)
    picks: dict[float, str] = field(default_factory=dict)
    measure: str = "regret"

    @cached_property
    def _scores(self) -> pd.DataFrame:
        """A row for each replicate, and a column for each finalist that never failed."""
        return self.results.pivot(index="replicate", columns="name", values=self.measure).dropna(axis=1)

    @cached_property
    def robustness(self) -> Robustness | None:
        return Robustness.of(self._scores, self.worlds)

    def _lead(self, first: str, second: str) -> Estimate:
        return mean_estimate((self._scores[second] - self._scores[first]).to_numpy())

    @cached_property
    def recommended(self) -> str:
        pick = self.picks[self.budget]
        holds = pick in self._scores and not any(self._lead(rival, pick).low > 0 for rival in self._scores)
        return pick if holds else str(self._scores.mean().idxmin())

    def designs(self) -> pd.DataFrame:
        """The finalists, the recommended one first, with their cost and their `difference` from it."""
        names = self._scores.mean().sort_values(kind="stable").index.drop(self.recommended).insert(0, self.recommended)
        gaps = [self._lead(self.recommended, name) for name in names]
        table = self.tried.set_index("design").loc[names, ["cost"]]
        table = table.join(self.results.groupby("name")[["brier", "regret"]].mean())
        table[["difference", "difference_low", "difference_high"]] = [(gap.value, gap.low, gap.high) for gap in gaps]
        if self.robustness:
            table = table.join(self.robustness.designs.set_index("design").drop(columns="regret"))
        return table.rename_axis("design").reset_index()

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The finalists, with the recommended one first."""
        designs = self.designs()
        behind = with_interval(designs, "difference", digits).mask(designs.index == 0, "pick")
        shown = {
            "Design": designs["design"],
            "Cost ($)": designs["cost"].map("{:,.0f}".format),
            "Brier (0 to 2)": designs["brier"],
            f"More {MEASURES[self.measure]} than the pick [95%]": behind,
        }
        if self.robustness:
            shown["Best in worlds"] = designs["best_in_worlds"].map("{:.0%}".format)
            shown["Expected loss"] = designs["expected_loss"]
        return pd.DataFrame(shown)

    @property
    def swept(self) -> pd.DataFrame:
        """Each design's values of the keys of any grid or cases, other than head-counts."""
        keys = [key for key in self.tried if "." in key and "members" not in key.split(".")]
        return self.tried.set_index("design")[keys]

    def standings(self) -> pd.DataFrame:
        """The `designs`, as a sweep's other standings are drawn and printed."""
        designs = self.designs()
        return designs.assign(title=designs["design"], regret=designs[self.measure])

    def _on_the_edges(self) -> str:
        numeric = self.swept.select_dtypes("number")
        varied = numeric.loc[:, numeric.nunique() > 1]
        ends = {key: end_of_range(values[self.recommended], values) for key, values in varied.items()}
        counts = self.tried.set_index("design").filter(regex=r"^members\.").loc[self.recommended]
        ends |= dict.fromkeys(counts.index[counts == MOST_OF_A_TYPE], "top")
        titles = key_titles(map(str, ends))
        return on_edges({titles[str(key)]: end for key, end in ends.items() if end})

    def _how_sure(self, rivals: pd.DataFrame) -> str:
        fresh = counted(len(self._scores), "fresh replicate")
        if rivals.empty:
            return f"It had no rival, and its scores are from {fresh}."
        tied = rivals["design"][~(rivals["difference_low"] > 0)]
        if len(tied) == len(rivals):
            return f"But {fresh} cannot tell it from any other finalist."
        beaten = f"On {fresh} it clearly beat {len(rivals) - len(tied)} of {counted(len(rivals), 'other finalist')}"
        return f"{beaten}, but not {in_words(tied, 1)}." if len(tied) else f"{beaten}."

    def _on_the_search(self) -> str:
        won = f"won a search of {counted(len(self.tried), 'design')}"
        pick = self.picks[self.budget]
        if pick == self.recommended:
            return f"It {won}."
        return f"It overtook {pick}, which {won}, so its lead may have some luck in it."

    def on_the_last_dollars(self) -> str:
        """Say what the budget's last step buys."""
        costs = self.tried.set_index("design")["cost"]
        lower = max((dollars for dollars in self.picks if dollars < self.budget), default=0)
        cheaper = self.picks.get(lower)
        last = f"The last ${self.budget - lower:,.0f}"
        if cheaper not in self._scores:
            return "No much cheaper design could run, so what the last dollars buy is unknown."
        if costs[self.recommended] <= lower:
            return f"{last} buys nothing: no design that spent it did better."
        gain = self._lead(self.recommended, str(cheaper))
        amount = with_interval_in_words(gain.value, gain.low, gain.high)
        doubt = "" if gain.low > 0 else ", which may be nothing"
        return (
            f"{last} buys {amount} in {MEASURES[self.measure]}{doubt}. "
            f"That is against the pick for ${lower:,.0f}: {cheaper}, which costs ${costs[cheaper]:,.0f}."
        )

    def _answer(self) -> Answer:
        ranked = self.standings()
        judge = self.results["aggregator"][self.results["name"] == self.recommended].iloc[0]
        has_overtaken = self.recommended != self.picks[self.budget]
        text = paragraph(
            f"For ${self.budget:,.0f}, choose {self.recommended}, with {the_label(judge)}.",
            self._on_the_search() if has_overtaken else "",
            self._how_sure(ranked[1:]),
            self.robustness.on_what_would_change(self.recommended) if self.robustness else "",
            self._on_the_edges(),
        )
        table = short_table(ranked, "Finalist", self.measure, "pick")
        table.insert(1, "Cost ($)", ranked["cost"].map("{:,.0f}".format))
        return Answer(text, table.head(_MOST_ROWS), about_measure(self.measure, ranked["regret"]))

    def _details(self) -> list[str]:
        pick = self.designs().iloc[0]
        scores = f"It costs ${pick['cost']:,.0f}, and has a Brier score of {pick['brier']:.3f} (even odds score 0.5)."
        on_the_worlds = [self.robustness.on_the_leaders(self.recommended)] if self.robustness else []
        return [paragraph(self._on_the_search(), scores), self.on_the_last_dollars(), *on_the_worlds]


def plot_budget(result: Advice, ax: Axes | None = None) -> Axes:
    """Draw the finalists' cost against their accuracy, with a line through the picks for each sum.

    A bar is the 95% interval of a design's difference from the recommended one.

    Parameters
    ----------
    result : Advice
        Of a sweep with a `budget`.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> people = {"types": {"public": {"cost": 100}}}
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "population": people, "arms": {"poll": {}}}
    >>> advice = simulator.sweep({"scenario": scenario, "budget": 2000, "replicates": 2}, workers=1)
    >>> simulator.plots.plot_budget(advice).get_xlabel()
    'Cost'
    """
    require_result(result, Advice, "sweep")
    designs = result.designs().set_index("design")
    scores = designs[result.measure]
    picks = designs.loc[designs.index.intersection(list(result.picks.values()))].sort_values("cost")

    ax = axes_for(ax, width=9, height=4.2)
    ax.plot(picks["cost"], picks[result.measure], color=GREY, linewidth=0.8)
    for number, (name, design) in enumerate(designs.iterrows()):
        margin = design["difference_high"] - design["difference"]
        style = {"color": nth(PALETTE, number), "marker": nth(MARKERS, number), "markersize": 5 if number else 10}
        label = short(name if number else f"{name}: the pick", _LONGEST_LABEL)
        ax.errorbar(design["cost"], scores[name], margin, linestyle="", elinewidth=0.8, label=label, **style)
    ax.axvline(result.budget, color=GREY, linestyle=":", linewidth=0.8)
    ax.set_xlim(0, 1.05 * result.budget)
    ax.xaxis.set_major_formatter(lambda dollars, _: literal(f"${dollars:,.0f}"))
    ax.locator_params(axis="x", nbins=6)
    ax.set(xlabel="Cost", ylabel=AXIS_OF[result.measure])
    add_legend(ax, beside=True)
    return ax


def _finalists(advice: Advice) -> Section:
    ranked = advice.standings()
    text = paragraph(ABOUT_BARS.format("pick"), advice.answer().legend)
    table = advice.designs().loc[:, :"difference_high"]
    figures = {"finalists": standings_figure([ranked], advice.measure)}
    return Section("The finalists", text, {"finalists": table}, figures, style=_STYLE)


def _costs(advice: Advice) -> Section:
    on_the_figure = "The line joins the designs that the search picked for each sum, and the dotted one is the budget."
    text = f"{advice.on_the_last_dollars()}\n{on_the_figure} {_ABOUT_COSTS}"
    return Section("What the money buys", text, figures={"cost": draw_panels(plot_budget, advice, 3.8)})


def _search(advice: Advice) -> Section:
    text = "The longer a design stayed in the search, the more replicates it got. Its score there flatters a winner."
    tried = advice.tried.sort_values(["search_replicates", "search_score"], ascending=[False, True])
    style = style_for([key for key in tried if "." in key], _STYLE)
    return Section("The search", text, {"tried": tried}, style=style, folded=True)


def write_report(advice: Advice, folder: Path) -> Path:
    """Write the page of a sweep with a budget."""
    with house_style():
        across_worlds = worlds_sections(advice, advice.robustness, advice.recommended) if advice.robustness else []
        sections = [_finalists(advice), *across_worlds, _costs(advice)]
    return write_page(folder, front_of(advice), [*sections, *keys_section(advice, advice.swept), _search(advice)])
