description: ''
caveat: ''
seed: 1
replicates: 1
seasons: 1
questions:
  count: 12
  one_shot: true
  season_days: 295
  batch_days: 7
  median_days: 104.0
  duration_sigma: 0.7
  by_date: 0.0
  base_rate: 0.25
  numeric: 0.0
  bins: 6
  multi_option: 0.06
  ordered: 0.17
  max_options: 5
  prior: [0.1, 0.9]
  balanced: false
  meta: null
evidence: {pieces: 60, early: 0.85, remainder: 0.04, overlap: 0.6, lure: 0.3}
population:
  skill: {distribution: beta, a: 0.36, b: 0.8}
  calibration: {distribution: lognormal, median: 1.15, sigma: 0.3}
  bias: {distribution: normal, mean: 0.0, sd: 0.3}
  noise: {distribution: lognormal, median: 0.8, sigma: 0.35}
  susceptibility: {distribution: normal, mean: 1.0, sd: 0.5}
  coverage: {distribution: beta, a: 0.9, b: 0.85}
  activity: {distribution: lognormal, median: 0.47, sigma: 1.1}
  anchoring: {distribution: beta, a: 2.0, b: 6.0}
  threshold: {distribution: uniform, low: 0.0, high: 0.04}
  attrition: 0.15
  rounding:
    distribution: choice
    values: [0.01, 0.05, 0.05]
  conformity: {distribution: beta, a: 6.0, b: 1.1}
  risk_aversion: {distribution: lognormal, median: 10.0, sigma: 0.6}
  trading_skill: {distribution: beta, a: 3.0, b: 2.0}
  impatience: {distribution: lognormal, median: 0.03, sigma: 0.7}
  time_sense: {distribution: beta, a: 3.0, b: 1.5}
  horizon: {distribution: lognormal, median: 75.0, sigma: 0.7}
  competitiveness:
    distribution: choice
    values: [0.0, 0.0, 0.5, 1.0]
  learning: 0.0
  persistence: 0.7
  overprecision: 1.0
  promptness: 0.7
  correlations:
    skill: {noise: -0.3, activity: 0.6, conformity: -0.6, coverage: 0.1}
    activity: {conformity: -0.4, coverage: 0.4}
  agent: forecaster
  settings: {}
  types: {}
training: {skill: 1.15, noise: 0.8, bias: 0.5, susceptibility: 0.7}
manipulators: {count: 0, budget: 325.0, target: 0.95, forecast_cost: 1.0, activity: 10.0, arms: null}
arms:
  poll:
    kind: poll
    size: 5
    trained: 0.0
    first_season: 1
    participation: {coverage: 1.0, activity: 1.0, skew: 1.0, attrition: 1.0}
    incentive: proper
    shows_crowd: false
    herding: 0.5
aggregators:
- name: mean
  label: mean
  params: {}
- name: median
  label: median
  params: {}
evaluation: {protocol: null, folds: 5, test_share: 0.2, first_fit: 10, refit_growth: 2.0, snapshots: 5, as_of: null,
  baseline: null, silence: even-odds, end: close, weighting: scheduled, log_floor: 0.001, min_coverage: 0.5, bootstrap: 0,
  initialisations: 0, kelly: 0.25, spread: 0.02, fee: 0.0}
