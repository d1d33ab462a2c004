"""The release folder: plain files and a hash-chained log, which hold all of a release."""
