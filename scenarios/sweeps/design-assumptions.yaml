description: Which uncertain assumptions change the choice between a poll, teams and a market for 80 people
scenario: by-date-programme
replicates: 60
set: {seed: 2}   # other questions and people than design-choices
# A case is named "assumption / design". An assumption that does not bear on a design has no case for it.
cases:
  - &poll
    name: as assumed / poll
    arms: {crowd: {kind: poll, size: 80}}
    aggregators: [logodds]
  - &teams
    name: as assumed / teams
    arms: {crowd: {kind: team, size: 80, team_size: 16, encouragement: 0}}
    aggregators: [logodds]
  - &lmsr
    name: as assumed / LMSR
    arms: {crowd: {kind: lmsr, size: 80, attention: 0}}
    aggregators: [last-price]

  - {<<: *teams, name: sharing 0 / teams, arms.crowd.sharing: 0}
  - {<<: *teams, name: sharing 0.5 / teams, arms.crowd.sharing: 0.5}
  - {<<: *teams, name: herding 0 / teams, arms.crowd.herding: 0}
  - {<<: *teams, name: herding 0.75 / teams, arms.crowd.herding: 0.75}
  - {<<: *teams, name: herding 1 / teams, arms.crowd.herding: 1}

  - {<<: *lmsr, name: traders' coverage halved / LMSR, arms.crowd.participation.coverage: 0.5}
  - {<<: *lmsr, name: traders' coverage doubled / LMSR, arms.crowd.participation.coverage: 2}
  - {<<: *lmsr, name: traders return 5 times as often / LMSR, arms.crowd.participation.activity: 5}
  - {<<: *lmsr, name: traders accept distant payouts / LMSR, population.horizon: 1000}

  # The participation of each arm of markets-vs-polls, with the extra visits that teammates and bargains draw.
  - <<: *poll
    name: all take part as in the GJP / poll
    arms.crowd.participation: {coverage: 1.09, activity: 0.87, attrition: 1.2}
  - <<: *teams
    name: all take part as in the GJP / teams
    arms.crowd.participation: {coverage: 0.845, activity: 1.2, attrition: 0.93}
    arms.crowd.encouragement: 0.4
  - <<: *lmsr
    name: all take part as in the GJP / LMSR
    arms.crowd.participation: {coverage: 0.99, activity: 0.031, skew: 4, attrition: 0.73}
    arms.crowd.attention: 0.5

  - {<<: *poll, name: overlap 0.3 / poll, evidence.overlap: 0.3}
  - {<<: *teams, name: overlap 0.3 / teams, evidence.overlap: 0.3}
  - {<<: *lmsr, name: overlap 0.3 / LMSR, evidence.overlap: 0.3}
  - {<<: *poll, name: overlap 1.4 / poll, evidence.overlap: 1.4}
  - {<<: *teams, name: overlap 1.4 / teams, evidence.overlap: 1.4}
  - {<<: *lmsr, name: overlap 1.4 / LMSR, evidence.overlap: 1.4}
  - {<<: *poll, name: overlap 2 / poll, evidence.overlap: 2}
  - {<<: *teams, name: overlap 2 / teams, evidence.overlap: 2}
  - {<<: *lmsr, name: overlap 2 / LMSR, evidence.overlap: 2}

  - {<<: *poll, name: nobody allows for time / poll, population.time_sense: 0}
  - {<<: *teams, name: nobody allows for time / teams, population.time_sense: 0}
  - {<<: *lmsr, name: nobody allows for time / LMSR, population.time_sense: 0}
  - {<<: *poll, name: all allow for time / poll, population.time_sense: 1}
  - {<<: *teams, name: all allow for time / teams, population.time_sense: 1}
  - {<<: *lmsr, name: all allow for time / LMSR, population.time_sense: 1}

  - {<<: *poll, name: nobody neglects base rates / poll, population.neglect: 0}
  - {<<: *teams, name: nobody neglects base rates / teams, population.neglect: 0}
  - {<<: *lmsr, name: nobody neglects base rates / LMSR, population.neglect: 0}

  - {<<: *poll, name: not by a date / poll, questions.by_date: 0}
  - {<<: *teams, name: not by a date / teams, questions.by_date: 0}
  - {<<: *lmsr, name: not by a date / LMSR, questions.by_date: 0}

  # Prizes for rank. By default half the people chase them, at a strength of 0.5 or 1.
  - <<: *teams
    name: 1 in 10 chase prizes / teams
    arms.crowd.incentive: rank
    population.competitiveness: &few {distribution: choice, values: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0.75]}
  - {<<: *lmsr, name: 1 in 10 chase prizes / LMSR, arms.crowd.incentive: rank, population.competitiveness: *few}
  - {<<: *teams, name: all chase prizes / teams, arms.crowd.incentive: rank, population.competitiveness: 0.75}
  - {<<: *lmsr, name: all chase prizes / LMSR, arms.crowd.incentive: rank, population.competitiveness: 0.75}
