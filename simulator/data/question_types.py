from simulator.data.choices import SUM_TOLERANCE as SUM_TOLERANCE
from simulator.data.choices import Binary as Binary
from simulator.data.choices import Categorical as Categorical
from simulator.data.choices import Choice as Choice
from simulator.data.choices import Ordered as Ordered
from simulator.data.choices import question_type as question_type
from simulator.data.layout import QuestionType as QuestionType
