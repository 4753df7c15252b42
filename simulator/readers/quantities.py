from simulator.readers.values import FORECAST_QUANTITIES as FORECAST_QUANTITIES
from simulator.readers.values import QUANTITIES as QUANTITIES
from simulator.readers.values import Quantities as Quantities
from simulator.readers.values import is_quantity as is_quantity
from simulator.readers.values import quantities as quantities
from simulator.readers.values import typed_number as typed_number
from simulator.readers.values import typed_numbers as typed_numbers
from simulator.readers.values import with_decimal_marks as with_decimal_marks
