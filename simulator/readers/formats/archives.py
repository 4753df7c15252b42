from simulator.readers.formats.files import PACKED_SUFFIXES as PACKED_SUFFIXES
from simulator.readers.formats.files import File as File
from simulator.readers.formats.files import as_folder as as_folder
from simulator.readers.formats.files import entries as entries
from simulator.readers.formats.files import files_below as files_below
from simulator.readers.formats.files import unpacked_name as unpacked_name
