"""The real crowds on which `auto` is tuned and scored, and the `auto` of 0.1.0 to score beside it."""

import os
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import simulator
from simulator import Tournament
from simulator.evaluation.settings import Settings
from simulator.studies.benchmark.datasets import dated_at_the_close

ROOT = Path(__file__).resolve().parents[1]
# The last commit with 0.1.0's blend.
LAST_BLEND = "b5a3b0c"
# The modules that it imports, and where their names are now.
_MOVED = {b".aggregators.factory": b".aggregators.registry", b".arrays": b"._utils.arrays", b".scoring.": b".data."}
JUDGEMENT = "general-knowledge"


@dataclass(frozen=True, eq=False)
class Crowd:
    """Crowds of one `source` share people or questions, and are left out of the tuning together."""

    name: str
    source: str
    poll: Tournament
    settings: Settings

    @property
    def forecasts_the_future(self) -> bool:
        return self.source != JUDGEMENT


def _poll_of(data: Tournament, prefix: str = "") -> Tournament:
    """All the polls as one, on the questions that have forecasts and whose ids start so."""
    forecasts = data.forecasts[data.forecasts["question"].astype(str).str.startswith(prefix)]
    questions = data.questions[data.questions["question"].isin(forecasts["question"])]
    return Tournament(questions, forecasts.assign(arm="poll", team=None))


def real_crowds() -> list[Crowd]:
    """Those that are no named sets must be in the folder `PTSIM_DATA`."""
    folder = Path(os.environ["PTSIM_DATA"])
    usual = Settings()
    crowds = []
    for name in ("replication-markets", "replicats", "forecastbench", "ncaa", "spf-recession"):
        crowds.append(Crowd(name, name, _poll_of(simulator.read(name)), usual))
    tips = dated_at_the_close(_poll_of(simulator.read("afl-tips")))
    crowds.append(Crowd("afl-tips", "afl-tips", tips, usual))
    crowds.append(Crowd("predictionbook", "predictionbook", simulator.read(folder / "predictionbook"), usual))
    for kind, prefix in (("yes/no", ""), ("multiple choice", "choice-")):
        forecasts = folder / f"metaculus-pros/{prefix}forecasts.csv.gz"
        poll = simulator.read(forecasts, questions=folder / f"metaculus-pros/{prefix}questions.csv.gz")
        crowds.append(Crowd(f"metaculus-pros, {kind}", "metaculus-pros", poll, usual))
    crowds.append(Crowd("gjp sample", "gjp", _poll_of(simulator.read(folder / "gjp")), Settings(end="data")))

    claims = simulator.read(JUDGEMENT)
    for block in range(1, 6):
        crowds.append(Crowd(f"{JUDGEMENT} {block}", JUDGEMENT, _poll_of(claims, f"GK_{block}"), usual))
    crowds.append(Crowd(f"{JUDGEMENT}, whole", JUDGEMENT, claims, usual))
    return crowds


@cache
def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory()


def old_auto() -> str:
    """A reference to it as a plug-in, from the repository's history."""
    source = subprocess.check_output(["git", "show", f"{LAST_BLEND}:simulator/aggregators/auto.py"], cwd=ROOT)
    # It skips repeated rows by a method that panels do not have. Asking about every row gives the same answers.
    source = source.replace(b"panel.distinct()", b"panel, slice(None)")
    for old, new in _MOVED.items():
        source = source.replace(old, new)
    file = Path(_scratch().name, "old_auto.py")
    file.write_bytes(source)
    return f"{file}:Auto"
