description: How far to extremize the mean, as people's information overlaps more
scenario:
  questions: {count: 200, one_shot: true, multi_option: 0, ordered: 0}
  evidence: {early: 1, overlap: 0, lure: 0, remainder: 0.04}
  population: {calibration: 1, bias: 0, noise: 0.3, coverage: 1, neglect: 0, specialisation: 0, drift: 0}
  arms:
    crowd: {kind: poll, size: 40}
  aggregators: [mean, gjp-extremize]
replicates: 8
grid:
  # With equally prominent pieces, skill is the share of one person's evidence that another has too.
  population.skill: [0.1, 0.3, 0.5, 0.7, 0.9, 1.0]
  aggregators.gjp-extremize.a: [1, 1.5, 2, 3, 5, 8]
  # A prior other than even odds is information that everyone shares.
  questions.prior: [[0.5, 0.5], [0.1, 0.9]]
