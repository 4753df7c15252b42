from simulator.evaluation.answers import actions as actions
from simulator.evaluation.answers import activity as activity
