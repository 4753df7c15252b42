"""Fingerprints of everything that a result depends on, and users' files packed for distant workers."""

import hashlib
import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import simulator
from simulator import plugins
from simulator.errors import InputError
from simulator.experiments.manifest import versions

# For each reference to a user's file, that file and the local modules it imports.
Parcel = dict[str, dict[str, bytes]]


def fingerprint(*parts: Any) -> str:
    def encode(data: bytes) -> str:
        return hashlib.sha256(data).hexdigest()

    return encode(json.dumps(parts, default=encode).encode())[:32]


@cache
def code_fingerprint() -> str:
    """The package's own files and its libraries' versions: an edited checkout counts as a new version."""
    package = Path(simulator.__file__).parent
    files = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".npz"))
    return fingerprint([path.read_bytes() for path in files], versions())


def pack(references: list[str]) -> Parcel:
    return {reference: plugins.sources(reference) for reference in references}


def substituted(content: Any, names: dict[str, Any]) -> Any:
    """A copy of nested content with some texts replaced."""
    if isinstance(content, dict):
        return {key: substituted(value, names) for key, value in content.items()}
    if isinstance(content, list):
        return [substituted(value, names) for value in content]
    return names.get(content, content) if isinstance(content, str) else content


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="ptsim-")


def unpack(parcel: Parcel) -> dict[str, str]:
    """Where each reference can be loaded from here: its own path if the same files are there, else a copy."""
    places = {}
    for reference, files in parcel.items():
        with suppress(InputError):
            if plugins.sources(reference) == files:
                continue
        folder = Path(_scratch().name, fingerprint(files))
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        places[reference] = str(folder / Path(reference).name)
    return places
