"""Putting a result's files in a folder: all of them or none, and leaving alone whatever is the user's."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from simulator.errors import InputError
from simulator.io.manifest import MANIFEST, read_manifest, write_manifest
from simulator.output import spare_inputs
from simulator.scratch import files_in, is_vacant, remove_empty_parents, scratch_in, swap_files
from simulator.spelling import option


def _steps(folder: Path, name: str) -> list[Path]:
    """The subfolders on the way from a folder to one of its files, the deepest first."""
    return [folder / parent for parent in Path(name).parents[:-1]]


def own_files(folder: Path) -> set[str]:
    """The files of the result in this folder. ptsim makes no links, so a link and what is behind it are the user's."""
    if is_vacant(folder):
        return set()
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} exists and is not a ptsim result. Choose another {option('out')}.")
    own = {MANIFEST}
    for name in read_manifest(folder)["files"]:
        is_linked = any(path.is_symlink() for path in (folder / name, *_steps(folder, name)))
        if (folder / name).is_file() and not is_linked:
            own.add(Path(name).as_posix())
    return own


def check_room(folder: Path, names: Iterable[str], old: Collection[str]) -> None:
    """Refuse to write these files where anything stands but the `old` ones."""
    for name in names:
        obstacles = [step for step in _steps(folder, name) if step.is_symlink() or step.is_file()]
        if name not in old and os.path.lexists(folder / name):
            obstacles.append(folder / name)
        if obstacles:
            raise InputError(f"{obstacles[0]} is not ptsim's, and the new result needs its name. Move or rename it.")


def check_folder(folder: Path, overwrite: bool, inputs: Iterable[Path] = (), names: Iterable[str] = ()) -> None:
    """Refuse, before any work is done, a folder that a new result may not take. `names` are files that it will have."""
    old = own_files(folder)
    spare_inputs([folder / name for name in old], inputs)
    if old and not overwrite:
        mend = f"Choose another {option('out')}, or pass {option('overwrite', True)}."
        raise InputError(f"{folder} already holds a result. {mend}")
    check_room(folder, names, old)


@contextmanager
def draft_of(folder: Path) -> Iterator[Path]:
    """An empty folder on the same disk as `folder`, so that its files can be moved there."""
    home = folder if folder.is_dir() else Path(os.path.realpath(folder)).parent
    with scratch_in(home, folder) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft


def publish(draft: Path, folder: Path, old: Collection[str] = ()) -> None:
    """Move the draft's files into the folder, in place of the `old` ones. A failure puts those back."""
    if not folder.exists():
        draft.rename(os.path.realpath(folder))
        return
    new = files_in(draft)
    check_room(folder, new, old)

    # The manifest leaves first and comes last, so that a half-changed folder never opens as a result.
    leaving = sorted(old, key=lambda name: name != MANIFEST)
    coming = sorted(new, key=lambda name: name == MANIFEST)
    swap_files(folder, leaving, draft, coming)
    for name in old:
        remove_empty_parents(folder, name)


def _is_of_report(name: str) -> bool:
    return name == "report.html" or name.startswith(("figures/", "tables/"))


def publish_report(folder: Path, write: Callable[[Path], object]) -> Path:
    """Put the report that `write` makes in place of a result's last one."""
    manifest = read_manifest(folder)
    old = [MANIFEST, *filter(_is_of_report, own_files(folder))]
    check_room(folder, ["report.html"], old)
    with draft_of(folder) as draft:
        write(draft)
        others = [name for name in manifest["files"] if not _is_of_report(name)]
        manifest["files"] = sorted(others + files_in(draft))
        write_manifest(draft, **manifest)
        publish(draft, folder, old)
    return folder / "report.html"
