from simulator.readers.formats.files import read_r_objects as read_r_objects
