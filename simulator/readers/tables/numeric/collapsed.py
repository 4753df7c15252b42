from simulator.readers.tables.numeric.points import NO_DISTRIBUTION as NO_DISTRIBUTION
