from simulator.evaluation.methods import Key as Key
from simulator.evaluation.methods import check_judge as check_judge
from simulator.evaluation.methods import check_standard_labels as check_standard_labels
from simulator.evaluation.methods import choose_key as choose_key
