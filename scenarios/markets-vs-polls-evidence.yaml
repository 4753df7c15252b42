description: markets-vs-polls with all the evidence that the default world was fitted to
extends: markets-vs-polls
aggregators:
  [mean, gjp-decay, gjp-weights, gjp-extremize, gjp, unextremized=gjp(a=1), smoothed-price, extremized-price,
   median, logodds(clip=0.001), "doubled=extremized-logodds(slope=2, clip=0.001)"]
published:
  Atanasov et al. (2017), sections 4.2 and 4.4:
    - {measure: calibration, of: team/unextremized, value: 0.029, tolerance: 0.008}
    - {measure: calibration, of: independent/unextremized, value: 0.034, tolerance: 0.008}
    - {measure: best_exponent, of: team/unextremized, value: 2, tolerance: 0.2}   # in hindsight; 1.5 was used
    - {of: market/smoothed-price, minus: market/last-price, value: 0, bound: at least, tolerance: 0.001}
    - {of: market/extremized-price, minus: market/last-price, value: 0, bound: at least, tolerance: 0.002}
  Guerrero Padrés's reanalysis of years 3 and 4:
    - {of: independent/average-individual, over: independent/mean, questions: yes-no, value: 1.45, tolerance: 0.06}
    - {of: independent/median, over: independent/mean, questions: yes-no, value: 0.90, tolerance: 0.06}
    - {of: independent/logodds(clip=0.001), over: independent/mean, questions: yes-no, value: 0.79, tolerance: 0.06}
    - {of: independent/doubled, over: independent/mean, questions: yes-no, value: 0.70, tolerance: 0.06}
  The Good Judgment Project's questions:
    - {measure: share_true, value: 0.25, tolerance: 0.02}
    - {measure: share_early, value: 0.19, tolerance: 0.03}
    - {measure: true_if_early, value: 0.90}
    - {measure: true_if_on_time, value: 0.10}
  SciCast's prices:
    - {measure: slope, of: market, value: 1.12, tolerance: 0.18}
    - {measure: intercept, of: market, value: -0.44}
    - {measure: brier_first_third, of: market, value: 0.187}
    - {measure: brier_middle_third, of: market, value: 0.138}
    - {measure: brier_last_third, of: market, value: 0.096}
    - {measure: move_correlation, of: market, value: -0.17}
  Three real polls, from 0.53 to 0.58:
    - {measure: updates_toward_no, of: independent, value: 0.56}
  Second-hand accounts of the Good Judgment Project:
    - {measure: skill_persistence, of: independent, value: 0.52, tolerance: 0.13}
