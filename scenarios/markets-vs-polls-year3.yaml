description: Year 3 of the same study, changed only in its stated design
extends: markets-vs-polls
questions: {count: 147, season_days: 282}
arms:
  independent: {size: 456}
  team: {size: 605, trained: 1}   # every team was trained, against half of the other arms
  market: {size: 539, parallel: 1, merge_day: null, merge_into: 1}
published:
  Atanasov et al. (2017), Figure 1: null
  Atanasov et al. (2017), Table 2: null
  Atanasov et al. (2017), Table 3: null
  Atanasov et al. (2017), Table 4: null
  Atanasov et al. (2017), Figure 6: null
  Atanasov et al. (2017), Table 5:
    - {of: market/last-price, value: 0.24}
    - {of: team/mean, value: 0.22}
    - {of: independent/mean, value: 0.31}
    - {of: team/gjp, value: 0.18}
    - {of: independent/gjp, value: 0.25}
    - {of: market/last-price, minus: team/gjp, value: 0.06}
    - {of: market/last-price, minus: independent/gjp, value: -0.01}
