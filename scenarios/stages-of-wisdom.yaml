description: 376 people rate 1,200 claims once, as in the paper on the stages of crowd wisdom
questions: {count: 1200, one_shot: true, multi_option: 0, ordered: 0, balanced: true}
# analysis/stages_crowds.py fits the lure, skill, bias and noise to the four simple means and the best individual.
evidence: {early: 1, remainder: 0.04, overlap: 1.0, lure: 0.7}
population:
  skill: {distribution: beta, a: 2.0, b: 3.1}
  calibration: {distribution: lognormal, median: 1.0, sigma: 0.3}
  bias: {distribution: normal, mean: 0.69, sd: 0.4}   # people lean toward "true"
  noise: {distribution: lognormal, median: 1.23, sigma: 0.35}
  coverage: 1
  attrition: 0
  rounding: 0.01
arms:
  crowd: {kind: poll, size: 376}
aggregators:
  [mean, geometric, harmonic, logodds,
   weighted-mean, weighted-geometric, weighted-harmonic, weighted-logodds,
   mhk-mean, mhk-geometric, mhk-harmonic, mhk-logodds,
   mlp, lstm, ridge]
# The paper used 1,000 resamples (500 for MHK) and 100 initialisations.
evaluation: {protocol: holdout, test_share: 0.2, bootstrap: 100, initialisations: 8}
# The paper's Brier scores run from 0 to 1, and are doubled here. Figures with a tolerance were fitted.
published:
  Douven et al., simple means:
    - {of: crowd/geometric, value: 0.286, tolerance: 0.01}
    - {measure: accuracy, of: crowd/geometric, value: 0.829, tolerance: 0.03}
    - {of: crowd/mean, minus: crowd/geometric, value: 0, bound: at least, tolerance: 0.002}
    - {of: crowd/harmonic, minus: crowd/geometric, value: 0, bound: at least, tolerance: 0.002}
    - {of: crowd/logodds, minus: crowd/geometric, value: 0, bound: at least, tolerance: 0.002}
    - {of: crowd/geometric, minus: crowd/best-individual, value: 0, bound: at least, tolerance: 0.002}
  Douven et al., weights and dynamics:
    - {of: crowd/weighted-geometric, value: 0.282}
    - {of: crowd/weighted-logodds, value: 0.280}
    - {of: crowd/mhk-logodds, value: 0.238}
    - {measure: accuracy, of: crowd/weighted-geometric, value: 0.841}
    - {measure: accuracy, of: crowd/weighted-logodds, value: 0.800}
    - {measure: accuracy, of: crowd/mhk-geometric, value: 0.872}
  Douven et al., networks:
    - {of: crowd/mlp, value: 0.136}
    - {of: crowd/lstm, value: 0.152}
    - {measure: accuracy, of: crowd/mlp, value: 0.913}
    - {measure: accuracy, of: crowd/lstm, value: 0.906}
