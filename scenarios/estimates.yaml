description: Overprecise people estimate quantities, as quantiles in a poll or in teams, or by trading bins
caveat: On numbers, only people's overprecision is tuned, to real panels whose 90% intervals hold the truth half the time.
questions: {count: 40, season_days: 120, median_days: 40, numeric: 1}
population:
  overprecision: 1.7
  bias: {distribution: normal, mean: 0, sd: 0.3}   # some guess high and some low
  bias_on_numbers: 1
  activity: {distribution: lognormal, median: 2.0, sigma: 1.1}
arms:
  poll: {kind: poll, size: 30}
  teams: {kind: team, size: 30, team_size: 10}
  market: {kind: lmsr, size: 30}
aggregators: [mean, quantile-mean, quantile-median, widened]
