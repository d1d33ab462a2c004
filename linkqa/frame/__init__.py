"""The frame: every pair of a linkage, checked, placed in a stratum and drawn from.

The modules at this level are its interface. They take and give models, DataFrames and paths.

build
    The one pass over the pairs, stage by stage, which gives a `Frame`.
model
    `Frame`: the strata, reserves, domains and findings of a release.
records, blinding, copies
    The records behind a sample, the fields that clerks see, and the parsed files of a run.
proposals, compared_fields, finder
    Likely partners for a searched record, and a clerk's own search of the file.
agreement, last_step
    How the records of a pair compare, and the linker's last step taken at other thresholds.
truth
    Simulated verdicts, from a table of true pairs.
members, source_pairs
    Each record's cluster, the lists on which clerks settle one, and the links by their sources.
links, corrected_clusters
    The corrected links and clusters, and the records joined across the links.
preview, likeness
    Tables that are read without a study, and a test of whether ids lead to the right records.

The folders are private. Each imports only from those before it: `engine`, `reading`, `inputs`,
`intake`, `strata`, `drawing` and `known`.
"""
