from simulator.readers.formats.files import NoRowsError as NoRowsError
from simulator.readers.formats.files import has_text as has_text
