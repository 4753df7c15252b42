description: 376 people rate 1,200 claims once, as in the paper on the stages of crowd wisdom
questions: {count: 1200, one_shot: true, multi_option: 0, ordered: 0, balanced: true}
# The evidence and the population were tuned on the four simple means and the best individual alone.
evidence: {early: 1, remainder: 0.04, overlap: 1.0, lure: 0.8}
population:
  skill: {distribution: beta, a: 2.4, b: 2.8}
  calibration: {distribution: lognormal, median: 1.0, sigma: 0.3}
  bias: {distribution: normal, mean: 0.7, sd: 0.4}   # people lean toward "true"
  noise: {distribution: lognormal, median: 1.2, sigma: 0.35}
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
