from simulator.readers.tables.numeric.columns import INTERVALS as INTERVALS
from simulator.readers.tables.numeric.columns import ignored_pair as ignored_pair
from simulator.readers.tables.numeric.columns import outcomes_are_numbers as outcomes_are_numbers
from simulator.readers.tables.numeric.columns import states_levels as states_levels
