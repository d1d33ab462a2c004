"""From a formula in R's notation and a table to the numbers that an estimator sees."""
