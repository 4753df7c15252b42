from simulator.readers.source import MAX_ROWS as MAX_ROWS
from simulator.readers.source import Part as Part
from simulator.readers.source import joined as joined
from simulator.readers.source import read_part as read_part
from simulator.readers.source import with_constants as with_constants
