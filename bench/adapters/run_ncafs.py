"""Time ncafs's objective and gradient on the arrays in a file, and print the outcome as JSON.

Its classifier fails under NumPy 2.4. Its regressor on 0/1 labels has the same objective, plus 1. The
distances that it computes once for a whole fit are off the clock.
"""

import json
import sys
import time

import numpy as np
from ncafs.core import cost_nca, pairwise_feature_distance

case, repeats = np.load(sys.argv[1]), int(sys.argv[2])
distances = pairwise_feature_distance(case["X"])
label_distances = np.abs(case["y"][:, None] - case["y"]).astype(float)
times = []
for _ in range(repeats):
    start = time.perf_counter()
    objective, gradient = cost_nca(case["w"], distances, label_distances, 1.0, float(case["alpha"]))
    times.append(time.perf_counter() - start)
print(json.dumps({"seconds": min(times), "objective": objective - 1, "gradient": gradient.tolist()}))
