"""What the page calls each table and column, and what its terms mean. The CSV files keep the plain names."""

TABLES = {
    "institutions": "Institutions",
    "methods": "What the methods do",
    "ranking": "Leaderboard",
    "ladder": "The algorithm's parts",
    "stages": "Scores by stage",
    "stage_differences": "Each stage against the one before",
    "bootstrap": "Over resampled forecasters",
    "initialisations": "Over starting weights",
    "numeric_scores": "Scores on numeric questions",
    "quantile_calibration": "Calibration of quantiles",
    "decomposition": "Parts of the Brier score",
    "auc": "Areas under the curves",
    "interaction": "Long questions against short ones",
    "over_time": "Scores through a question's life",
    "crowd_size": "Scores by crowd size",
    "liquidity": "Trading",
    "skill_recovery": "Agreement with true skill",
    "story": "The question day by day",
    "settings": "Settings, best first",
    "winners": "Each setting's best method",
    "cells": "Every setting and method",
    "averages": "Average skill",
    "skills": "Skill on each data set",
    "datasets": "Data sets",
}

COLUMNS = {
    "aggregator": "Method",
    "Aggregator": "Method",
    "n_questions": "Questions",
    "n_numeric": "Questions",
    "n_groups": "Independent questions",
    "n_groups_bet_on": "Bet on",
    "brier": "Brier score",
    "brier_half": "Brier (0 to 1)",
    "choice_brier": "Brier on questions with options",
    "crps": "CRPS",
    "wis": "WIS",
    "coverage_90": "90% held",
    "p": "p",
    "t": "t",
    "p_holm": "Corrected p",
    "p_corrected": "Corrected p",
    "gain_recalibrated": "Gain over a recalibrated price",
    "profit_without_poll": "Profit without the poll",
    "return_on_stakes": "Return on stakes, %",
    "growth": "Growth, %",
    "forecast": "Mean forecast",
    "observed": "Came true",
    "share": "Share of forecasts",
    "auc": "Area",
    "long": "Long questions",
    "life": "Share of life",
    "top_chance": "Chance of the top",
    "rank_low": "Likely ranks",
    "relative_brier": "Relative Brier",
    "adjusted_brier": "Adjusted Brier",
    "sd": "Standard deviation",
    "forecasters_per_question": "People a question",
    "actions_per_question": "Actions a question",
    "top_5_percent_share": "Busiest 5%'s share",
    "top_20_influence": "Top 20's influence",
    "correlation_with_brier": "Correlation with own Brier",
    "scheme": "Sign of skill",
    "versus_crowd": "Against the crowd",
    "by": "Grouped by",
    "next": "Next best",
    "cell": "Setting number",
    "dataset": "Data set",
    "tied": "Tied with the best",
    "key": "Key varied",
    "first_order": "Alone",
    "first_order_margin": "Alone, 95% margin",
    "total_margin": "Total, 95% margin",
}
_SPREAD = {"brier_sd": "Standard deviation", "brier_low": "Middle 95%"}
# Where a name means something else in one table.
COLUMNS_OF = {
    "decomposition": {"calibration": "Calibration error"},
    "bootstrap": _SPREAD,
    "initialisations": _SPREAD,
    "institutions": {"p_corrected": "Corrected p, among institutions"},
    "methods": {"name": "Built-in name"},
    "blends": {"weight": "Pool's weight"},
    "settings": {"difference": "Difference from the best"},
    "stage_differences": {"difference": "Difference in Brier (0 to 1)"},
}
# Columns that would crowd the page, or give one test several p-values.
ONLY_IN_FILES = {
    "scoring_rules": ["p", "p_paired", "p_paired_holm"],
    "blends": ["n_questions", "price_brier", "pool_brier", "blend_brier", "p"],
    "returns": ["n_questions", "p", "most_at_once", "return_on_funds"],
}

# By heading. Each is given under the first table that has it.
TERMS = {
    "Arm": "One group of people, who forecast under one institution: a poll, teams or a market.",
    "Method": "A way to turn a crowd's forecasts or prices into one forecast. ptsim's commands call it an aggregator.",
    "People": "Those who forecast or placed an order, which may be fewer than were enrolled.",
    "Traders": "Those whose orders led to a trade.",
    "Busiest 5%'s share": "Their share of all the actions.",
    "Silent in last third": "The share of people who did nothing in the last third of the tournament.",
    "Top 20's influence": "The share of all influence that the 20 people with the most have.",
    "Brier score": (
        "The squared error of the probabilities, from 0 (perfect) to 2. Even odds on yes or no score 0.5. "
        "On a number, a miss far beyond the question's range can score above 2."
    ),
    "Brier (0 to 1)": "Half of the Brier score, as many papers give it.",
    "Accuracy": "How often the option that was thought likeliest came true.",
    "Regret": (
        "The Brier distance to the oracle, an ideal forecaster who has seen all the evidence so far. "
        "Only a simulation knows it. It has less luck in it than the Brier score, and lower is better."
    ),
    "Difference": "This row's score less the baseline's. In Brier scores, below 0 is better than the baseline.",
    "Difference from the best": "This row's regret less that of the best setting, in the same replicates.",
    "95% interval": "The range that the data leaves open for the figure to its left.",
    "p": "How often luck alone would give a result at least this far from 0.",
    "Corrected p": (
        "How often luck alone would give a result this far from 0, allowing for the number of comparisons. "
        "Below 0.05 is called clear."
    ),
    "Independent questions": "Questions of one group count once.",
    "Pool's weight": "The poll's share of the blend that was best in hindsight. The price has the rest.",
    "Gain": (
        "How much a blend lowers the price's Brier score. Higher is better. "
        "Its weight is learned from other questions, and is not the one in hindsight."
    ),
    "Gain over a recalibrated price": "The same, after the price's own lean and timidity have been corrected.",
    "Profit without the poll": "What a recalibrated price makes by betting against the plain one.",
    "Growth, %": "The gain a question, if one bankroll went through them in turn.",
    "Bet on": "The number of independent questions on which anything was staked.",
    "Staked": "How much of its bankroll of 100 was bet on the average question.",
    "Margin": "Half the width of the 95% interval of the difference from the baseline.",
    "CRPS": "The continuous ranked probability score: an absolute error for a whole distribution. Lower is better.",
    "WIS": "The weighted interval score, which is close to CRPS. Lower is better.",
    "90% held": "How often the outcome fell within the 90% interval. The ideal is 0.9.",
    "Bin": "The tenth of the scale in which the forecasts fell, from 0 (under 10%) to 9.",
    "Calibration error": "What is lost because the probabilities do not match how often things happen.",
    "Discrimination": "What is gained by telling the things that happen from those that do not.",
    "Variability": "The score of always giving the base rate. It belongs to the questions.",
    "Interaction": "The difference on long questions less that on short ones.",
    "Never known": "The distance from all that the arm's people knew together to the oracle.",
    "Lost": "The distance from the method's forecast to all that its people knew.",
    "Cross term": "The rest of the regret, which is zero on average.",
    "Coverage": "The share of all questions' days on which someone had a forecast.",
    "Against the crowd": "The Brier score less the average person's on the same days. Below 0 is better.",
    "Likely ranks": "The range in which someone's rank by true skill lies, with a chance of 95%.",
    "Lead": "How much lower the winner's regret is than the next best's.",
    "Clear": "Whether the winner leads every other method by more than luck, allowing for the number of comparisons.",
}


def _spelled_out(name: str) -> str:
    """Names that are not ptsim's own, such as a swept key, stay as they are."""
    return name.replace("_", " ").capitalize() if name.isidentifier() and name.islower() else name


def table_title(name: str) -> str:
    return TABLES.get(name) or _spelled_out(name)


def heading(table: str, column: str, default: str = "") -> str:
    # A benchmark's other columns are named after its data sets.
    if table == "skills" and column != "Aggregator":
        return column
    return COLUMNS_OF.get(table, {}).get(column) or COLUMNS.get(column) or default or _spelled_out(column)
