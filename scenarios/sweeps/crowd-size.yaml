description: An auction, an LMSR market and a poll, from 5 to 1,000 people
scenario:
  questions: {count: 30, season_days: 150, median_days: 60}
  arms:   # all three take part equally
    poll: {kind: poll}
    auction: {kind: cda}
    lmsr: {kind: lmsr}
  aggregators: [mean, gjp]
  evaluation: {silence: even-odds}   # a poll that says nothing scores as a market that has not traded
replicates: 8
cases:
  - {arms.poll.size: 5, arms.auction.size: 5, arms.lmsr.size: 5}
  - {arms.poll.size: 10, arms.auction.size: 10, arms.lmsr.size: 10}
  - {arms.poll.size: 30, arms.auction.size: 30, arms.lmsr.size: 30}
  - {arms.poll.size: 100, arms.auction.size: 100, arms.lmsr.size: 100}
  - {arms.poll.size: 300, arms.auction.size: 300, arms.lmsr.size: 300}
  - {arms.poll.size: 1000, arms.auction.size: 1000, arms.lmsr.size: 1000}
