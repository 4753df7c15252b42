"""The figure of a ranking."""

from matplotlib.axes import Axes

from simulator.diagnostics.views import Unsupported, choose, require_result_of
from simulator.evaluation.ranking.result import Ranking
from simulator.plots.drawing import GREY, PALETTE, axes_for, dots, height_for, intervals, short

MOST_PEOPLE = 25


def plot_ranking(result: Ranking, ax: Axes | None = None, *, arm: str | None = None) -> Axes:
    """Show the skill of the first 25 people on a leaderboard, with 95% intervals.

    Parameters
    ----------
    result : Ranking
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    arm : str, optional
        By default, the first poll.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> tournament, _ = simulator.simulate(scenario)
    >>> simulator.plots.plot_ranking(simulator.rank(tournament)).get_xlabel()
    'Skill: Brier score (0 to 2) gained on the average forecaster'
    """
    require_result_of("rank", result, "score")
    people = result.leaderboard.dropna(subset="skill")
    if people.empty:
        raise Unsupported("This needs a poll: traders have no estimate of skill.")
    arm = choose("arm", arm, people["arm"].unique())
    leaders = people[people["arm"] == arm].head(MOST_PEOPLE)

    ax = axes_for(ax, height=height_for(len(leaders)))
    colours = [PALETTE[0]] * len(leaders)
    labels = [f"{rank}. {name}" for rank, name in zip(leaders["rank"], leaders["forecaster"], strict=True)]
    dots(ax, labels, leaders["skill"], colours)
    intervals(ax, leaders["skill_low"], leaders["skill_high"], colours)
    ax.axvline(0, color=GREY, linestyle=":")
    ax.set(title=short(arm), xlabel="Skill: Brier score (0 to 2) gained on the average forecaster")
    return ax
