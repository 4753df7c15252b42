description: A small crowd with no prior season, in a poll or in a market
caveat: The model was fitted to crowds ten times larger, so take these figures as a guide only.
questions: {count: 40, season_days: 180, median_days: 60}
# The two arms are the designer's alternatives: each has the programme's 60 people.
arms:
  poll: {kind: poll, size: 60}
  market:
    kind: cda
    size: 60
    participation: {coverage: 0.52, activity: 0.38, skew: 2.4}   # fewer take part, and a few do most
aggregators: [mean, gjp]
evaluation: {silence: even-odds, judge: gjp}
