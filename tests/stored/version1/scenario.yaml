description: A small season in every common kind of arm
seed: 11
replicates: 2
questions: {count: 12, season_days: 24, median_days: 6, batch_days: 2}
population: {activity: 10, coverage: 0.8}
arms:
  poll: {kind: poll, size: 6}
  team: {kind: team, size: 6, team_size: 3}
  market: {kind: cda, size: 6}
aggregators: [mean, strong=gjp(a=2), platt]
evaluation: {first_fit: 4}
