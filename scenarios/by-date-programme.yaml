description: A small crowd answers questions by a date, in a poll, in teams or in a market
caveat: The people and the evidence were fitted to a tournament about ten times larger, so take these figures as a guide only.
questions: {count: 50, season_days: 182, median_days: 60, by_date: 1, base_rate: 0.25}
# The arms are the designer's alternatives. None draws extra visits, so all get the same effort.
arms:
  poll: {kind: poll, size: 80}
  teams: {kind: team, size: 80, team_size: 16, encouragement: 0}
  auction: {kind: cda, size: 80, attention: 0}
  lmsr: {kind: lmsr, size: 80, attention: 0}
aggregators: [mean, logodds]
evaluation: {silence: even-odds}   # a poll that says nothing scores as a market that has not traded
