description: A sparse crowd in which a few answer much, and all see the others' mean
caveat: People here differ in how many questions they take up, but do not choose the ones that they know about.
# The twin of PredictionBook, rounded, with about a seventh of its people, its questions and their durations.
questions:
  count: 300
  season_days: 690
  median_days: 49
  duration_sigma: 1.54
  by_date: 0.65
  base_rate: 0.29
  multi_option: 0
  ordered: 0
  prior: [0.064, 0.71]
evidence: {early: 0.85, remainder: 0.074, overlap: 0.53, lure: 0.34}
population:
  skill: {distribution: beta, a: 2.2, b: 0.68}
  calibration: {distribution: lognormal, median: 0.73, sigma: 0.52}
  bias: {distribution: normal, mean: 0.36, sd: 0.29}
  noise: {distribution: lognormal, median: 1.3, sigma: 0.4}
  coverage: {distribution: lognormal, median: 0.011, sigma: 1.68}
  activity: {distribution: lognormal, median: 0.28, sigma: 1.0}
  conformity: {distribution: beta, a: 4.8, b: 2.2}
  time_sense: {distribution: beta, a: 2.3, b: 2.2}
  promptness: 0.74
  threshold: 0
  attrition: 0
  rounding: 0.01
  correlations: {skill: {noise: -0.3}}
arms:
  platform: {kind: poll, size: 190, shows_crowd: true, herding: 0.64}
aggregators: [mean, median, logodds, gjp]
