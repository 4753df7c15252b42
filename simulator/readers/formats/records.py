from simulator.readers.formats.files import PARENT as PARENT
from simulator.readers.formats.files import Record as Record
