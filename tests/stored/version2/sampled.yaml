scenario:
  questions: {count: 10, one_shot: true}
  arms:
    poll: {kind: poll, size: 5}
replicates: 1
sample:
  method: lhs
  count: 8
  ranges:
    evidence.lure: [0, 1]
    population.noise: [0.1, 1]
