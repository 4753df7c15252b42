from simulator.evaluation.methods import applies_to_numbers as applies_to_numbers
from simulator.evaluation.methods import for_questions_of as for_questions_of
from simulator.evaluation.methods import given_the_meta as given_the_meta
from simulator.evaluation.methods import given_the_types as given_the_types
from simulator.evaluation.methods import lack_of_meta as lack_of_meta
from simulator.evaluation.methods import runnable as runnable
