description: The same 376 people and 1,200 claims, fitted so that the networks reach the paper's scores
caveat: This crowd was fitted to the simple means' and the MLP's scores, so those are no predictions.
extends: stages-of-wisdom
# People know more, and hide it under errors that their record gives away. analysis/stages_crowds.py fits the values.
evidence: {lure: 0.81}
population:
  skill: {distribution: beta, a: 3.65, b: 3.56}
  bias: {distribution: normal, mean: 0.98, sd: 0.4}
  noise: {distribution: lognormal, median: 1.47, sigma: 0.35}
  types:
    reliably-wrong: {share: 0.07, traits: {calibration: -1}}
published:
  Douven et al., networks:
    - {of: crowd/mlp, value: 0.136, tolerance: 0.01}
    - {of: crowd/lstm, value: 0.152}
    - {measure: accuracy, of: crowd/mlp, value: 0.913, tolerance: 0.03}
    - {measure: accuracy, of: crowd/lstm, value: 0.906}
