"""Find two features that matter only together, among a hundred that are noise.

    python examples/nca_feature_selection.py [FOLDER]

Prints the results and draws four pictures into FOLDER. Needs `pip install "l1logreg[plot]"`.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import l1logreg
from l1logreg import plot

# Each class is an equal mixture of two unit Gaussians, at plus and minus its centre. Both have mean 0, so
# no linear model can tell them apart. The best possible accuracy is 83%.
CENTRES = {-1: (0.75, 1.5), 1: (1.5, -1.5)}
N_NOISE, NOISE_VARIANCE = 100, 20


def draw(random, rows_a_class=100):
    """Return rows and their labels. Only the first two columns tell anything about the class."""
    y = np.repeat(list(CENTRES), rows_a_class)
    centres = np.array([CENTRES[label] for label in y]) * random.choice([-1, 1], (len(y), 1))
    noise = random.normal(0, NOISE_VARIANCE**0.5, (len(y), N_NOISE))
    return np.hstack([random.normal(centres), noise]), y


def select_features(X, y):
    """Cross-validate the penalty. Every fit scales the columns to the range [0, 1] by itself."""
    return l1logreg.cross_validate_nca(X, y, alphas=np.linspace(0, 2, 20) / len(y), cv=5, loss="quadratic")


def scatter(X, y, ax):
    for label, marker in zip(CENTRES, "o^", strict=True):
        ax.scatter(*X[y == label, :2].T, marker=marker, s=18, label=f"class {label:+}")
    ax.set(xlabel="first feature", ylabel="second feature", title="The two features that matter")
    ax.legend()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=Path("nca_pictures"))
    folder = parser.parse_args().folder

    random = np.random.default_rng(0)
    X, y = draw(random)
    X_new, y_new = draw(random, 1000)

    search = select_features(X, y)
    model = search.model
    evaluation = l1logreg.evaluate(y_new, model.predict(X_new))
    print(search, model.summary(), "On new rows:", evaluation, sep="\n\n")
    print(f"\nAccuracy on the training rows: {1 - model.loss(X, y):.1%}")
    print(f"Accuracy on new rows with no penalty: {1 - model.refit(alpha=0).loss(X_new, y_new):.1%}")
    linear = l1logreg.cross_validate(X, y, standardize=True).model
    print(f"Accuracy on new rows of l1 logistic regression: {1 - linear.loss(X_new, y_new):.1%}")

    pictures = {
        "scatter": lambda ax: scatter(X, y, ax),
        "weights": lambda ax: plot.feature_weights(model, ax, by_index=True),
        "loss": lambda ax: plot.cross_validation(search, ax),
        "confusion": lambda ax: plot.confusion(evaluation, ax),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, draw_on in pictures.items():
        figure = Figure(figsize=(5, 3.8), layout="constrained")
        draw_on(figure.subplots())
        figure.savefig(folder / f"nca_{name}.png")
    print(f"The pictures are in {folder}")


if __name__ == "__main__":
    main()
