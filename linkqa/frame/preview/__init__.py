"""Tables that are read without a study, for `linkqa init` and `linkqa regress`."""
