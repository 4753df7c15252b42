from simulator.readers.tables.filters import is_condition as is_condition
