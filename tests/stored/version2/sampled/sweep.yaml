description: ''
scenario:
  questions: {count: 10, one_shot: true}
  arms:
    poll: {kind: poll, size: 5}
replicates: 1
set: {}
sample:
  method: lhs
  count: 8
  seed: 1
  ranges:
    evidence.lure: [0.0, 1.0]
    population.noise: [0.1, 1.0]
