design:
  budget: 90
  search_records: 6
  seed: 1
inputs:
  left: left.csv
  links: links.csv
  pairs: pairs.parquet
  right: right.csv
name: small
regressions:
  income:
    formula: income_r ~ age_l
release: r1
require:
  precision: 0.5
