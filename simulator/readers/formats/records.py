from simulator.readers.formats.files import PARENT as PARENT
