description: A small season in every common kind of arm, with some numeric questions
seed: 11
replicates: 2
questions: {count: 10, season_days: 20, median_days: 5, batch_days: 2, numeric: 0.25}
population: {activity: 10, coverage: 0.8}
arms:
  poll: {kind: poll, size: 5}
  team: {kind: team, size: 6, team_size: 3}
  market: {kind: lmsr, size: 5}
aggregators: [mean, strong=gjp(a=2), platt]
evaluation: {first_fit: 3}
