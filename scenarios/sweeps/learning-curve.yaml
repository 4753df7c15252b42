description: How many resolved questions MHK and the nets need to beat simple formulas
scenario: stages-of-wisdom
replicates: 6
judge: mhk-logodds
set:
  arms.crowd.size: 100
  evaluation.bootstrap: 0
  evaluation.initialisations: 0
  evaluation.test_share: 0.5   # so half of questions.count are resolved and learned from
  aggregators: [mean, geometric, neyman, platt, ridge, mhk-logodds, mlp, lstm]
grid:
  questions.count: [20, 50, 100, 200, 400, 800, 1600]
