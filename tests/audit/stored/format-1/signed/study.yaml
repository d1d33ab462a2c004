design:
  budget: 120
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
report:
  subgroups:
  - sex
require:
  precision: 0.5
