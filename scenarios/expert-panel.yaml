description: A dozen people who answer nearly everything and agree closely
caveat: Fitted to ten people on 49 questions, too few to tell whether they agree from shared knowledge or from deference.
# The twin of Metaculus's professional forecasters, rounded. Their three-day questions last 14 days here.
questions:
  count: 50
  season_days: 266
  median_days: 14
  duration_sigma: 0.18
  multi_option: 0
  ordered: 0
  prior: [0.04, 0.57]
evidence: {early: 0.78, remainder: 0.087, overlap: 0.7, lure: 0.35}
population:
  skill: {distribution: beta, a: 4.3, b: 1.6}
  calibration: {distribution: lognormal, median: 1.4, sigma: 0.26}
  bias: {distribution: normal, mean: 0.55, sd: 0.24}
  noise: {distribution: lognormal, median: 1.25, sigma: 0.27}
  coverage: 0.99
  activity: {distribution: lognormal, median: 42, sigma: 1.0}
  conformity: {distribution: beta, a: 4.8, b: 2.2}
  promptness: 0.34
  threshold: 0
  attrition: 0
  rounding: 0
  correlations: {skill: {noise: -0.3}}
arms:
  panel: {kind: poll, size: 12, shows_crowd: true, herding: 1.25}
aggregators: [mean, median, logodds, gjp]
