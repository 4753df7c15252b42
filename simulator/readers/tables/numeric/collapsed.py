from simulator.readers.tables.numeric.points import NO_DISTRIBUTION as NO_DISTRIBUTION
from simulator.readers.tables.numeric.points import Collapsed as Collapsed
from simulator.readers.tables.numeric.points import collapsed as collapsed
