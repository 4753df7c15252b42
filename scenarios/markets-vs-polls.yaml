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
# These, the default population and the arms' participation were tuned on this scenario.
evidence: {early: 0.71, overlap: 1.4, lure: 0.65}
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
    sharing: 0.35
    participation: {coverage: 0.83, activity: 1.38, attrition: 0.93}
  market:
    kind: cda
    size: 535
    trained: 0.5
    first_season: 2
    parallel: 4     # four markets for three months, then two
    merge_day: 90
    merge_into: 2
    participation: {coverage: 0.95, activity: 0.045, skew: 4, attrition: 0.73}
aggregators: [mean, gjp-decay, gjp-weights, gjp-extremize, gjp]
# The paper averages questions equally, and sets its full algorithm against the market.
evaluation: {protocol: prior-season, weighting: equal, judge: gjp}
