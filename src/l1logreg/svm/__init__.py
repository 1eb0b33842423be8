"""The linear support vector machine: its problem, two solvers and the fitted model."""
