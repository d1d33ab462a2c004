design:
  budget: 90
  search_records: 6
  seed: 1
inputs:
  clusters: clusters.csv
  left: left.csv
  pairs: pairs.parquet
linkage: dedupe
name: small
release: r1
