description: ''
scenario:
  questions: {count: 12, one_shot: true}
  arms:
    poll: {kind: poll}
  aggregators: [mean, median]
replicates: 2
set: {}
grid:
  arms.poll.size: [5, 9]
