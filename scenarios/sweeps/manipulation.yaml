description: What it costs to push each institution toward a false yes
scenario:
  questions: {count: 30, season_days: 150, median_days: 60, multi_option: 0, ordered: 0}
  manipulators: {count: 5, target: 0.95, forecast_cost: 1}   # in a poll, a forecast costs them a dollar
  arms:
    poll: {kind: poll, size: 100}
    team: {kind: team, size: 100}
    auction: {kind: cda, size: 100}
    lmsr: {kind: lmsr, size: 100}
  aggregators: [mean, median, gjp]
replicates: 8
judge: gjp
grid:
  manipulators.budget: [0, 30, 100, 300, 1000, 10000]   # dollars each; an honest trader gets 325
