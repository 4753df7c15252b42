from simulator.readers.tables.general import laid_out as laid_out
