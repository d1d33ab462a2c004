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
release: r1
