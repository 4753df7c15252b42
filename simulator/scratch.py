"""The hidden folders in which results are drafted, and what becomes of them when a command is killed.

Each has a lock file that its command holds. The system frees a lock when its process ends, however it ends, so a lock
that can be taken marks a leftover.
"""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from simulator.errors import InputError

PREFIX = ".ptsim-"
_LOCK_NAME = re.compile(re.escape(PREFIX) + r"[0-9a-f]{16}\.lock")
# A command that looks for leftovers holds each lock for a moment.
SECONDS_TO_WAIT = 0.2
_SECONDS_IN_A_DAY = 86_400


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def is_vacant(folder: Path) -> bool:
    """Absent, or empty but for drafts."""
    if not folder.exists():
        return True
    return folder.is_dir() and all(path.name.startswith(PREFIX) for path in folder.iterdir())


def remove_empty_parents(folder: Path, name: str) -> None:
    """Remove the empty subfolders on the way from a folder to the file of this name."""
    for parent in Path(name).parents[:-1]:
        with suppress(OSError):
            (folder / parent).rmdir()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def swap_files(folder: Path, leaving: list[str], draft: Path, coming: list[str]) -> None:
    """Move files out of a folder, and a draft's files in. If that fails or is killed, it is undone."""
    with scratch_in(folder, folder) as scratch:
        for name in leaving:
            _move(folder / name, scratch / "undo/left" / name)
        for name in coming:
            marker = scratch / "undo/came" / name
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
            _move(draft / name, folder / name)
        (scratch / "undo").rename(scratch / "done")


def _undo_swap(scratch: Path) -> None:
    """Take out the files that came in an unfinished swap, and put back those that left."""
    folder = scratch.parent
    for name in files_in(scratch / "undo/came"):
        (folder / name).unlink(missing_ok=True)
        (scratch / "undo/came" / name).unlink()
        remove_empty_parents(folder, name)
    for name in files_in(scratch / "undo/left"):
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} has the name of a file that a killed command set aside. Move it.")
        _move(scratch / "undo/left" / name, folder / name)


def lock_file(scratch: Path) -> Path:
    return scratch.with_name(f"{scratch.name}.lock")


@contextmanager
def holding(scratch: Path, wait: bool = True) -> Iterator[None]:
    """Hold a scratch folder's lock, and then remove both. An earlier result that it holds is first put back."""
    with FileLock(lock_file(scratch), timeout=SECONDS_TO_WAIT if wait else 0):
        try:
            yield
        finally:
            _undo_swap(scratch)
            shutil.rmtree(scratch, ignore_errors=True)
            # Windows refuses while the file is open, and filelock then removes it.
            with suppress(OSError):
                lock_file(scratch).unlink()


def _is_stale_draft(path: Path) -> bool:
    """Whether this is a draft with no lock, as 0.2.0 made them, that has lain unchanged for a day."""
    if lock_file(path).exists() or not path.is_dir() or os.listdir(path) != ["draft"]:
        return False
    last_change = max(each.lstat().st_mtime for each in path.rglob("*"))
    return time.time() - last_change > _SECONDS_IN_A_DAY


def clear_leftovers(folder: Path) -> None:
    """Remove what killed commands left in a folder. What is in use, or another user's, stays."""
    for path in list(folder.glob(f"{PREFIX}*")):
        with suppress(Timeout, OSError):
            if _LOCK_NAME.fullmatch(path.name):
                with holding(path.with_suffix(""), wait=False):
                    pass
            elif _is_stale_draft(path):
                shutil.rmtree(path)


@contextmanager
def errors_naming(destination: Path) -> Iterator[None]:
    """A failure to write a hidden file is reported as one to write its destination."""
    try:
        yield
    except OSError as error:
        names_another_file = error.filename and PREFIX not in str(error.filename)
        if names_another_file or not error.errno:
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(destination)) from None


@contextmanager
def scratch_in(folder: Path, destination: Path) -> Iterator[Path]:
    """A temporary folder in which to draft `destination`."""
    scratch = folder / f"{PREFIX}{secrets.token_hex(8)}"
    with errors_naming(destination):
        folder.mkdir(parents=True, exist_ok=True)
        with holding(scratch):
            scratch.mkdir()
            yield scratch
