"""A table in any format as SQL, with one meaning for each cell. It knows no study."""
