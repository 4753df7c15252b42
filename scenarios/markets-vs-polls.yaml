description: Year 2 of the Good Judgment Project, after Atanasov et al. (2017)
# Season 1 stands in for the paper's year 1: it has no market, and gjp is fitted on it.
seasons: 2
questions: {count: 114, season_days: 295, median_days: 104}
# The population and the evidence are the defaults, which were tuned on this scenario.
arms:
  independent:
    kind: poll
    size: 595
    trained: 0.5
    participation: {coverage: 1.05, attrition: 1.2}
  team:
    kind: team
    size: 565
    trained: 0.5
    participation: {coverage: 0.83, activity: 1.38, attrition: 0.93}
  market:
    kind: cda
    size: 535
    trained: 0.5
    first_season: 2
    parallel: 4     # four markets for three months, then two
    merge_day: 90
    merge_into: 2
    participation: {coverage: 0.52, activity: 0.38, skew: 2.4, attrition: 0.73}
aggregators: [mean, gjp-decay, gjp-weights, gjp-extremize, gjp]
evaluation: {protocol: prior-season, weighting: equal}   # the paper averages questions equally
