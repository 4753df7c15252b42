"""From bytes to text. A file that is not text is refused by its type."""

import io
import re
import zipfile

import puremagic
from bs4 import UnicodeDammit

from simulator._utils.errors import InputError

_SAMPLE = 4096
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_SAVE = "Save the table as CSV."
# First bytes that puremagic does not know, or of formats that are read under their own suffix.
_SIGNATURES = {
    rb"PAR1": ("a Parquet file", "End its name with .parquet."),
    rb"ARROW1|FEA1": ("a Feather file", "End its name with .feather."),
    rb"RD[XAB][23]\n": ("an R data file", "End its name with .RData."),
    rb"X\n\x00\x00\x00[\x02\x03]": ("an R data file", "End its name with .rds."),
    rb"\xd0\xcf\x11\xe0": ("an Office file", "If it is a workbook, end its name with .xls."),
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00": ("a Stata file", _SAVE),
    rb"\x93NUMPY": ("a NumPy array", _SAVE),
}
_ZIP_PARTS = {
    "xl/workbook.xml": ("an Excel workbook", "End its name with .xlsx."),
    "word/document.xml": ("a Word document", _SAVE),
    "content.xml": ("an OpenDocument file", "If it is a workbook, end its name with .ods."),
}


def _is_text(text: str) -> bool:
    """Text may have a stray control character. A PDF may have none."""
    sample = text[:_SAMPLE]
    if sample.startswith("%PDF-") or "\0" in sample[:100]:
        return False
    return len(_CONTROL.findall(sample)) <= 1 + len(sample) // 100


def _identify(content: bytes) -> tuple[str, str]:
    """What a binary file is, and what to do about it."""
    for signature, answer in _SIGNATURES.items():
        if re.match(signature, content):
            return answer
    if zipfile.is_zipfile(io.BytesIO(content)):
        parts = zipfile.ZipFile(io.BytesIO(content)).namelist()
        known = (answer for part, answer in _ZIP_PARTS.items() if part in parts)
        return next(known, ("a zip", "Unpack it, and name the table in it."))
    try:
        return f"a binary file ({puremagic.magic_string(content)[0].name})", _SAVE
    except (puremagic.PureError, IndexError):
        return "a binary file", _SAVE


def decode(name: str, content: bytes) -> str:
    text = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if not _is_text(text):
        kind, mend = _identify(content)
        raise InputError(f"{name} is {kind}, not a table of text. {mend}")
    return text
