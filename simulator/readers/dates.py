from simulator.readers.values import SAMPLE as SAMPLE
from simulator.readers.values import any_times as any_times
from simulator.readers.values import end_of_day as end_of_day
from simulator.readers.values import holds_dates as holds_dates
from simulator.readers.values import times as times
