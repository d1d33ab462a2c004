"""The estimators, grouped by what they assume of false links. `registry` names them all."""
