from simulator.readers.tables.numeric.columns import FORMS as FORMS
from simulator.readers.tables.numeric.columns import has_numeric_form as has_numeric_form
from simulator.readers.tables.numeric.columns import is_among as is_among
from simulator.readers.tables.numeric.columns import numeric_questions as numeric_questions
from simulator.readers.tables.numeric.columns import numeric_rows as numeric_rows
from simulator.readers.tables.numeric.columns import rows_in as rows_in
from simulator.readers.tables.numeric.columns import scale_named as scale_named
