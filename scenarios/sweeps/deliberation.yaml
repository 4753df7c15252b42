description: Whether deliberation followed by a learned aggregator beats either alone
scenario: stages-of-wisdom
replicates: 10
judge: ridge
set:
  # Each claim is open for four days, so that people can hear their team and answer again. Last answers are scored.
  questions: {count: 500, one_shot: false, season_days: 4, multi_option: 0, ordered: 0, balanced: true}
  population.activity: 100
  arms.crowd: {kind: team, size: 60, team_size: 5, encouragement: 0}
  evaluation: {protocol: holdout, test_share: 0.4, as_of: final, bootstrap: 0, initialisations: 0}
  aggregators: [mean, platt, ridge, mlp]
# Every case has the same people, claims and visits.
cases:
  - {name: alone, arms.crowd.sharing: 0, arms.crowd.herding: 0}
  - {name: usual-teams, arms.crowd.sharing: 0.13, arms.crowd.herding: 0.5}
  - {name: large-teams, arms.crowd.sharing: 0.13, arms.crowd.herding: 0.5, arms.crowd.team_size: 15}
  - {name: evidence-only, arms.crowd.sharing: 1, arms.crowd.herding: 0}
  - {name: opinions-only, arms.crowd.sharing: 0, arms.crowd.herding: 1}
  - {name: both, arms.crowd.sharing: 1, arms.crowd.herding: 1}
