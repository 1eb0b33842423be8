"""Penalized logistic regression: the problem, its solvers, paths and fitted models."""
