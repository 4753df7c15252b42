# The data cannot pin down: skill, skill concentration, calibration, calibration spread, bias, bias spread, noise spread, lure, remainder, overlap, prior width. Those rest largely on their starting values.
description: A twin of data
seed: 1
questions:
  count: 20
  one_shot: true
  multi_option: 0.1
  ordered: 0.1
  prior: [0.2313, 0.9074]
evidence: {remainder: 0.2116, overlap: 0.7412, lure: 0.3862, early: 1.0}
population:
  skill: {distribution: beta, a: 2.905, b: 2.543}
  calibration: {distribution: lognormal, median: 1.236, sigma: 0.3407}
  bias: {distribution: normal, mean: -0.488, sd: 0.3778}
  noise: {distribution: lognormal, median: 0.7651, sigma: 0.2757}
  coverage: {distribution: beta, a: 0.868, b: 0.9278}
  attrition: 0.0
  rounding: 0.01
  correlations:
    skill: {noise: -0.3}
arms:
  poll: {kind: poll, size: 12}
aggregators: [mean, median, logodds, neyman, platt, ridge]
