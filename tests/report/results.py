from functools import cache

import simulator
from tests.helpers import small


@cache
def full_result():
    """A result that supports every figure of the report."""
    return simulator.run(small(questions__multi_option=0.2, aggregators="mean,gjp,weighted-mean,mhk-mean"))
