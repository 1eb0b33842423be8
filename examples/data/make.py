"""Write the made-up example here: 40 Gaussian features, of which 2, 7, 13, 21 and 34 decide the class."""

from pathlib import Path

import numpy as np

import l1logreg

rng = np.random.default_rng(0)
weights = np.zeros(40)
weights[[1, 6, 12, 20, 33]] = [3, -2.5, 2, -2, 1.5]

for name, n_rows in {"train": 200, "test": 100}.items():
    X = rng.standard_normal((n_rows, len(weights))).round(2) + 0.0  # adding 0 turns -0 into 0
    classes = np.where(X @ weights + rng.logistic(size=n_rows) > 0, 1, -1)
    for part, matrix in {"features": X, "classes": classes}.items():
        path = Path(__file__).with_name(f"{name}_{part}.mtx")
        l1logreg.write_matrix_market(path, matrix, comment="Made-up data, written by make.py")
