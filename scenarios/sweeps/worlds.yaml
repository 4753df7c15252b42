description: The simulated worlds of ptsim validate
scenario:
  questions: {count: 100, one_shot: true, season_days: 90, median_days: 30}
  evidence: {early: 1, remainder: 0.15, overlap: 1.0, lure: 0.4}
  population:
    skill: {distribution: beta, a: 2.4, b: 2.8}
    calibration: {distribution: lognormal, median: 1.0, sigma: 0.3}
    bias: {distribution: normal, mean: 0, sd: 0.3}   # a shared lean has a world of its own
    coverage: 0.7
    conformity: {distribution: beta, a: 4, b: 2}
  arms:
    crowd: {kind: poll, size: 40}
  aggregators: [mean, logodds, neyman, gjp, ridge]
  evaluation: {silence: skip}   # methods are compared within a world, and all are alike on a day with no forecast
replicates: 6
cases:
  - {name: small, arms.crowd.size: 6}
  - {name: large, arms.crowd.size: 250}
  - {name: high-overlap, evidence.pieces: 10, population.skill: 0.95}
  - {name: low-overlap, evidence.overlap: 0, population.skill: {distribution: beta, a: 2, b: 8}}
  - {name: overconfident, population.calibration.median: 2.5}
  - {name: underconfident, population.calibration.median: 0.5}
  - {name: biased, population.bias: {distribution: normal, mean: 0.9, sd: 0.5}}
  - {name: stale, questions.one_shot: false, evidence.early: 0.3, population.activity.median: 1.5}
  - {name: herding, arms.crowd.shows_crowd: true, arms.crowd.herding: 1.2}
  # People's 90% intervals hold the truth about half the time.
  - {name: numeric, questions.numeric: 1, questions.count: 50, arms.crowd.size: 16,
     population.overprecision: 2, population.bias_on_numbers: 1}
  # The last two have the people and the evidence of the scenarios with their names, in a shorter season.
  - name: expert-panel
    questions: {count: 49, season_days: 45, median_days: 14, duration_sigma: 0.1785,
                multi_option: 0, ordered: 0, prior: [0.03891, 0.6068]}
    evidence: {remainder: 0.115, overlap: 0.1563, lure: 0.04898, early: 0.6939}
    population:
      skill: {distribution: beta, a: 2.031, b: 1.372}
      specialisation: 0
      drift: 0
      neglect: 0.784
      calibration: {distribution: lognormal, median: 1.625, sigma: 0.3787}
      bias: {distribution: normal, mean: 0.3557, sd: 0.1827}
      noise: {distribution: lognormal, median: 1.127, sigma: 0.3717}
      coverage: {distribution: beta, a: 42.25, b: 0.4356}
      attrition: 0
      rounding: 0
      correlations: {skill: {noise: -0.3}}
      activity: {distribution: lognormal, median: 34.71, sigma: 1.0}
      promptness: 0.3422
      threshold: 0
      conformity: {distribution: beta, a: 4.9, b: 2.1}
    arms.crowd: {kind: poll, size: 12, shows_crowd: true, herding: 1.216}
  - name: open-platform
    questions: {count: 100, season_days: 90, median_days: 16, duration_sigma: 1.542, by_date: 0.5297, base_rate: 0.29,
                multi_option: 0, ordered: 0, prior: [0.05764, 0.7317]}
    evidence: {remainder: 0.04891, overlap: 0.8081, lure: 0.2747, early: 0.8404}
    population:
      skill: {distribution: beta, a: 3.371, b: 1.357}
      specialisation: 0
      drift: 0
      neglect: 0.5785
      calibration: {distribution: lognormal, median: 1.038, sigma: 0.5359}
      bias: {distribution: normal, mean: 0.2026, sd: 0.2006}
      noise: {distribution: lognormal, median: 1.174, sigma: 0.2457}
      coverage: {distribution: lognormal, median: 0.01101, sigma: 1.679}
      attrition: 0
      rounding: 0.01
      correlations: {skill: {noise: -0.3}}
      activity: {distribution: lognormal, median: 0.2781, sigma: 1.0}
      promptness: 0.7369
      threshold: 0
      time_sense: {distribution: beta, a: 2.221, b: 2.279}
      conformity: {distribution: beta, a: 4.9, b: 2.1}
    # A third of the people, with a third of the days, give each question as many forecasts.
    arms.crowd: {kind: poll, size: 64, shows_crowd: true, herding: 0.5677, participation: {coverage: 3, activity: 3}}
