"""Files on disk or in a zip, compressed or not, and the bytes that they hold."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

from simulator._utils.errors import InputError

File: TypeAlias = Path | zipfile.Path
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP = b"\x1f\x8b"
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    _GZIP: gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
# Excel, Word and OpenDocument files are zips with one of these inside.
_OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}
_CHUNK_BYTES = 1 << 24


def unpacked_name(file: File) -> PurePosixPath:
    """`Forecasts.CSV.gz` is `forecasts.csv`."""
    name = PurePosixPath(file.name.lower())
    while name.suffix in PACKED_SUFFIXES:
        name = name.with_suffix("")
    return name


@contextmanager
def _unpacking(file: File) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError):
        raise InputError(f"{file} is damaged or cut short. Get it again.") from None
    except RuntimeError:
        raise InputError(f"{file} has a password or an unusual compression. Unpack it first.") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror or 'it is damaged'}.") from None


def _head(file: File) -> bytes:
    with file.open("rb") as stream:
        return stream.read(10)


def as_folder(file: File) -> zipfile.Path | None:
    """The inside of a zip, below any folder that holds everything. None for other files, workbooks among them."""
    with _unpacking(file):
        if not isinstance(file, Path) or not file.is_file() or not _head(file).startswith(_ZIP):
            return None
        folder = zipfile.Path(file)
    if _OFFICE_PARTS & {member.name for member in folder.iterdir()}:
        return None
    inside = entries(folder)
    while len(inside) == 1 and inside[0].is_dir():
        folder = folder / inside[0].name
        inside = entries(folder)
    return folder


def entries(folder: File) -> list[File]:
    """What a folder holds, without the hidden files that systems add."""
    inside: list[File] = list(folder.iterdir())
    shown = [entry for entry in inside if not entry.name.startswith((".", "__MACOSX", "~$"))]
    return sorted(shown, key=str)


def files_below(folder: File) -> list[File]:
    found: list[File] = []
    for entry in entries(folder):
        if entry.is_file():
            found.append(entry)
        elif entry.is_dir():
            found += files_below(entry)
    return found


def check_size(file: File, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{file} holds more than {limit:,} bytes unpacked, the limit for one file. Split it or drop columns."
        )


def _stored_size(file: File) -> int:
    if isinstance(file, Path):
        return file.stat().st_size
    return file.root.getinfo(file.at).file_size


def _decompressed(file: File, content: bytes, limit: int) -> bytes:
    decompress = next((opener for mark, opener in _DECOMPRESSORS.items() if content.startswith(mark)), None)
    if decompress is None:
        return content
    # A gzip ends with its unpacked size, modulo 4 GiB. One that is cut short ends with anything.
    if content.startswith(_GZIP) and int.from_bytes(content[-4:], "little") > limit:
        raise InputError(
            f"{file} is cut short, or holds more than {limit:,} bytes unpacked, the limit for one file. "
            "Get it again, or split it."
        )
    # Measuring before keeping anything lets a file past the limit be refused without filling the memory.
    with decompress(io.BytesIO(content)) as stream:
        while stream.read(_CHUNK_BYTES):
            check_size(file, stream.tell(), limit)
        stream.seek(0)
        return stream.read()


def unpack(file: File, limit: int) -> bytes:
    """A file's bytes, decompressed. There may be `limit` of them."""
    with _unpacking(file):
        check_size(file, _stored_size(file), limit)
        content = _decompressed(file, file.read_bytes(), limit)
        if content.startswith(_ZIP):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            check_size(file, sum(part.file_size for part in parts), limit)
    return content
