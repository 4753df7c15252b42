from simulator.readers.tables.shapes import ANSWER_KEY as ANSWER_KEY
from simulator.readers.tables.shapes import likely_forecast_columns as likely_forecast_columns
from simulator.readers.tables.shapes import qualtrics_time as qualtrics_time
