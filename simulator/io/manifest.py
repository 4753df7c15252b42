"""manifest.json says what a result's folder holds, and which of its files are ptsim's."""

import json
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from simulator import __version__
from simulator.errors import InputError
from simulator.evaluation.settings import Settings
from simulator.io.migrations import migrate_manifest
from simulator.output import write_text
from simulator.sections import checked

MANIFEST = "manifest.json"
FORMAT = 3
LIBRARIES = ("mesa", "numba", "numpy", "pandas", "scipy", "torch")


def _inside_the_folder(name: str) -> str:
    # A Windows path knows both separators, and drives.
    path = PureWindowsPath(name)
    if not path.parts or path.anchor or ".." in path.parts or "\0" in name:
        raise ValueError(f"{name!r} is not a file inside the folder.")
    return name


FileName = Annotated[str, AfterValidator(_inside_the_folder)]


class _Header(BaseModel):
    model_config = ConfigDict(strict=True)

    made_by: Literal["ptsim"]
    format: int = Field(ge=1)


class _AnyResult(_Header):
    kind: Literal["run", "compare", "sweep", "power", "bootstrap", "rank", "benchmark", "twin"]
    files: list[FileName] = []


class _Scores(_AnyResult):
    """Of `run` and `compare`."""

    title: str
    protocol: str
    baseline: list[str] = Field(min_length=2, max_length=2)
    notes: list[str]
    settings: dict[str, Any]
    replicates: int = Field(ge=1)
    seed: int = Field(ge=0)
    origins: list[str] = []
    description: str = ""
    reading_log: list[str] = []
    files: list[FileName]

    @model_validator(mode="after")
    def _lists_what_every_result_has(self) -> Self:
        tables = [f"evaluation/{name}.parquet" for name in ("methods", "question_scores", "activity")]
        for name in (*tables, f"replicates/{self.replicates:03d}/questions.parquet"):
            if name not in self.files:
                raise ValueError(f"files: {name} is not listed.")
        if self.format > 1 and len(self.origins) != self.replicates:
            raise ValueError("origins: there must be one for each replicate.")
        return self


class _FinishedSweep(_AnyResult):
    title: str
    notes: list[str]
    failures: list[str]
    keys: list[str]
    grid: bool
    sensitivity: list[dict[str, str | float]]
    arms_are_apart: bool = False
    judges: list[str] = []
    sample: Literal["", "lhs", "sobol"] = ""
    description: str = ""


class _FinishedBenchmark(_AnyResult):
    notes: dict[str, list[str]]
    runs: int
    reused: int


def _schema(manifest: dict[str, Any]) -> type[_AnyResult]:
    if manifest.get("kind") in ("run", "compare"):
        return _Scores
    if manifest.get("kind") == "sweep" and "keys" in manifest:
        return _FinishedSweep
    if manifest.get("kind") == "benchmark" and "notes" in manifest:
        return _FinishedBenchmark
    return _AnyResult


def _usual_files(folder: Path, manifest: dict[str, Any]) -> list[str]:
    """The files of a result whose manifest has no list of them."""
    if manifest["kind"] == "power":
        return ["power.csv"]
    if manifest["kind"] == "bootstrap":
        return ["results.csv", "scores.csv", "differences.csv"]
    if "keys" not in manifest:
        return []
    files = ["results.csv", "results.parquet", "sensitivity.csv", "sweep.yaml", "scenario.yaml"]
    page = folder / "report.html"
    if page.is_file() and b"<footer>Made by ptsim" in page.read_bytes():
        files.append(page.name)
        files += [f"figures/{name}.svg" for name in ("curves", "heat_maps", "winners")]
        files += [f"tables/{name}.csv" for name in ("cells", "sensitivity", "winners")]
    return files


def read_manifest(folder: Path, *kinds: str) -> dict[str, Any]:
    """The checked manifest of a result, which must be of one of these kinds if any are given."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, RecursionError):
        raise InputError(f"{folder} is not a ptsim result: it has no readable {MANIFEST}.") from None
    if not isinstance(manifest, dict) or manifest.get("made_by") != "ptsim":
        raise InputError(f"{folder} is not a ptsim result: its {MANIFEST} is damaged, or another program's.")

    damaged = f"{folder / MANIFEST} is damaged"
    if checked(_Header, manifest, damaged).format > FORMAT:
        raise InputError(f"{folder} was written by a newer ptsim. Upgrade ptsim to open it.")
    kind = checked(_schema(manifest), manifest, damaged).kind
    if kind in ("run", "compare"):
        checked(Settings, manifest["settings"], f"{damaged}: settings")
        manifest = {"description": "", "reading_log": []} | migrate_manifest(manifest)
    if kinds and kind not in kinds:
        raise InputError(f"{folder} holds the result of ptsim {kind}, not of {' or '.join(kinds)}.")
    if "files" not in manifest:
        manifest["files"] = _usual_files(folder, manifest)
    return manifest


def versions() -> dict[str, str]:
    return {"ptsim": __version__} | {name: version(name) for name in LIBRARIES}


def write_manifest(folder: Path, kind: str, **facts: Any) -> None:
    manifest = {"made_by": "ptsim", "format": FORMAT, "kind": kind, "versions": versions(), **facts}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2))
