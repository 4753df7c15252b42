questions: {count: 12, one_shot: true}
arms:
  poll: {kind: poll, size: 6}
aggregators: [mean, median]
