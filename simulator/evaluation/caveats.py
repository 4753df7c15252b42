from simulator.evaluation.result import ABOUT_THE_BEST_PERSON as ABOUT_THE_BEST_PERSON
from simulator.evaluation.result import SIMULATED as SIMULATED
from simulator.evaluation.result import caveats as caveats
from simulator.evaluation.result import failures as failures
