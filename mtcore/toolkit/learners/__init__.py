"""Learners that map to sufficient statistics: naive Bayes, k-means and least squares."""
