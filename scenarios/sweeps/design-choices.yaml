description: A poll, teams or a market for 80 people, with a proper score or prizes for rank
scenario: by-date-programme
replicates: 60
judge: [logodds, last-price]
# An arm's name keys its random draws. With one name throughout, every case gets the same people on the same visits.
cases:
  - &poll
    name: poll
    arms: {crowd: {kind: poll, size: 80}}
    aggregators: &pooling [mean, median, logodds, gjp, auto]
  - &open-poll
    name: open poll
    arms: {crowd: {kind: poll, size: 80, shows_crowd: true}}
    aggregators: *pooling
  - &teams
    name: teams
    arms: {crowd: {kind: team, size: 80, team_size: 16, encouragement: 0}}
    aggregators: *pooling
  - &auction
    name: auction
    arms: {crowd: {kind: cda, size: 80, attention: 0}}
    aggregators: [last-price]
  - &lmsr
    name: LMSR
    arms: {crowd: {kind: lmsr, size: 80, attention: 0}}
    aggregators: [last-price, smoothed-price, extremized-price]
  - &pool
    name: pari-mutuel
    arms: {crowd: {kind: parimutuel, size: 80, attention: 0}}
    aggregators: [last-price]

  - {<<: *poll, name: poll with prizes, arms.crowd.incentive: rank}
  - {<<: *open-poll, name: open poll with prizes, arms.crowd.incentive: rank}
  - {<<: *teams, name: teams with prizes, arms.crowd.incentive: rank}
  - {<<: *auction, name: auction with prizes, arms.crowd.incentive: rank}
  - {<<: *lmsr, name: LMSR with prizes, arms.crowd.incentive: rank}
  - {<<: *pool, name: pari-mutuel with prizes, arms.crowd.incentive: rank}

  - {<<: *teams, name: teams of 5, arms.crowd.team_size: 5, aggregators: [logodds]}
  - {<<: *teams, name: one team of 80, arms.crowd.team_size: 80, aggregators: [logodds]}
  - {<<: *auction, name: seeded auction, arms.crowd.market_maker.contracts: 2}
  - {<<: *lmsr, name: shallow LMSR, arms.crowd.liquidity: 4}
  - {<<: *lmsr, name: deep LMSR, arms.crowd.liquidity: 25}
