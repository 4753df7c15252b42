"""Work at a platform's scale, in CPU time, beside the same work in version 0.1.0."""

from pathlib import Path

import numpy as np
import pandas as pd


def write_platform(folder: Path, people: int = 20_000, questions: int = 5000, rows: int = 1_000_000) -> None:
    """Five years of a made-up platform. Activity is skewed, a third of the rows are updates, and some are open."""
    rng = np.random.default_rng(0)
    span = 5 * 365
    opened = np.sort(rng.integers(0, span - 1, questions))
    deadline = opened + rng.integers(20, 200, questions)
    chance = rng.normal(-0.7, 1.5, questions)
    came_true = rng.random(questions) < 1 / (1 + np.exp(-chance))
    noise = rng.lognormal(0, 0.4, people)

    answers = rows * 2 // 3
    answer = np.append(np.arange(answers), rng.integers(answers, size=rows - answers))
    question = rng.integers(questions, size=answers)[answer]
    person = (people * rng.random(answers) ** 2).astype(int)[answer]
    days_open = np.minimum(deadline, span) - opened
    day = opened[question] + days_open[question] * rng.random(rows) ** 2
    log_odds = 0.7 * chance[question] + noise[person] * rng.normal(size=rows)

    start = pd.Timestamp("2020-01-01")
    forecasts = {
        "forecaster": np.char.add("user", person.astype(str)),
        "question": np.char.add("q", question.astype(str)),
        "probability": (1 / (1 + np.exp(-log_odds))).round(2),
        "time": (start + pd.to_timedelta(day, "D")).floor("s"),
    }
    table = {
        "question": [f"q{number}" for number in range(questions)],
        "outcome": pd.Series(came_true.astype(int), dtype="Int64").where(deadline < span),
        "opened": start + pd.to_timedelta(opened, "D"),
        "deadline": start + pd.to_timedelta(deadline, "D"),
    }
    folder.mkdir()
    pd.DataFrame(forecasts).sort_values("time").to_csv(folder / "forecasts.csv", index=False)
    pd.DataFrame(table).to_csv(folder / "questions.csv", index=False)
