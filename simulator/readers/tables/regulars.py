from simulator.readers.tables.rules import by_regulars as by_regulars
from simulator.readers.tables.rules import with_a_say as with_a_say
