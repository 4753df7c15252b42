from simulator.readers.values import is_quantity as is_quantity
from simulator.readers.values import quantities as quantities
from simulator.readers.values import typed_number as typed_number
