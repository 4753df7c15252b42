from simulator.readers.roles import SUMMARIES as SUMMARIES
