from simulator.readers.formats.files import NoRowsError as NoRowsError
