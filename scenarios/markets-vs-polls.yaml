description: Year 2 of the Good Judgment Project, after Atanasov et al. (2017)
# Season 1 stands in for the paper's year 1: it has no market, and gjp is fitted on it.
seasons: 2
questions:
  count: 114
  season_days: 295
  median_days: 104
  by_date: 0.65
  base_rate: 0.22
  ordered: 0.49        # of the rest, so 17% of all
  multi_option: 0.17   # 6% of all
# The default world was fitted to this scenario. The arms' participation was set to match the paper's Table 4.
arms:
  independent:
    kind: poll
    size: 595
    trained: 0.5
    participation: {coverage: 1.09, activity: 0.87, attrition: 1.2}
  team:
    kind: team
    size: 565
    trained: 0.5
    participation: {coverage: 0.845, activity: 1.2, attrition: 0.93}
  market:
    kind: cda
    size: 535
    trained: 0.5
    first_season: 2
    parallel: 4     # four markets for three months, then two
    merge_day: 90
    merge_into: 2
    participation: {coverage: 0.99, activity: 0.031, skew: 4, attrition: 0.73}
aggregators: [mean, gjp-decay, gjp-weights, gjp-extremize, gjp]
# The paper averages questions equally, and sets its full algorithm against the market.
evaluation: {protocol: prior-season, weighting: equal, judge: gjp}
# Figures with a tolerance were fitted. The rest are predictions.
published:
  Atanasov et al. (2017), Figure 1:
    - {of: market/last-price, value: 0.214, tolerance: 0.012}
    - {of: team/mean, value: 0.274, tolerance: 0.012}
    - {of: independent/mean, value: 0.307, tolerance: 0.012}
    - {of: team/gjp, value: 0.187, tolerance: 0.012}
    - {of: independent/gjp, value: 0.195, tolerance: 0.012}
    - {of: market/last-price, minus: team/gjp, value: 0.027, tolerance: 0.012}
    - {of: team/mean, minus: team/gjp-decay, value: 0, bound: at least, tolerance: 0.002}
    - {of: team/mean, minus: team/gjp-weights, value: 0, bound: at least, tolerance: 0.002}
    - {of: team/mean, minus: team/gjp-extremize, value: 0, bound: at least, tolerance: 0.002}
    - {of: independent/mean, minus: independent/gjp-decay, value: 0, bound: at least, tolerance: 0.002}
    - {of: independent/mean, minus: independent/gjp-weights, value: 0, bound: at least, tolerance: 0.002}
    - {of: independent/mean, minus: independent/gjp-extremize, value: 0, bound: at least, tolerance: 0.002}
  Atanasov et al. (2017), Table 2:   # its Brier scores are those of Figure 1
    - {measure: log, of: market/last-price, value: -0.34}
    - {measure: log, of: team/gjp, value: -0.30}
    - {measure: log, of: independent/gjp, value: -0.31}
    - {measure: spherical, of: market/last-price, value: 0.88}
    - {measure: spherical, of: team/gjp, value: 0.90}
    - {measure: spherical, of: independent/gjp, value: 0.89}
    - {measure: absolute, of: market/last-price, value: 0.45}
    - {measure: absolute, of: team/gjp, value: 0.42}
    - {measure: absolute, of: independent/gjp, value: 0.40}
  Atanasov et al. (2017), Table 3:
    - {measure: calibration, of: market/last-price, value: 0.009, tolerance: 0.01}
    - {measure: calibration, of: team/gjp, value: 0.010}
    - {measure: calibration, of: independent/gjp, value: 0.008}
    - {measure: discrimination, of: market/last-price, value: 0.355}
    - {measure: discrimination, of: team/gjp, value: 0.384}
    - {measure: discrimination, of: independent/gjp, value: 0.375}
    - {measure: variability, value: 0.585}
  Atanasov et al. (2017), Table 4:
    - {measure: forecasters_per_question, of: market, value: 136, tolerance: 10}
    - {measure: forecasters_per_question, of: team, value: 228, tolerance: 16}
    - {measure: forecasters_per_question, of: independent, value: 299, tolerance: 21}
    - {measure: actions_per_question, of: market, value: 260, tolerance: 18}
    - {measure: actions_per_question, of: team, value: 473, tolerance: 33}
    - {measure: actions_per_question, of: independent, value: 491, tolerance: 34}
    - {measure: top_5_percent_share, of: market, value: 0.5, bound: at least, tolerance: 0.02}
    - {measure: top_5_percent_share, of: team, value: 0.3, bound: at most, tolerance: 0.02}
    - {measure: top_5_percent_share, of: independent, value: 0.3, bound: at most, tolerance: 0.02}
  Atanasov et al. (2017), Figure 6:
    - {of: market/last-price, minus: team/gjp, questions: short, value: 0, tolerance: 0.015}
    - {of: market/last-price, minus: team/gjp, questions: long, third: first, value: 0, bound: at least, tolerance: 0.002}
