"""Find the few genes, among thousands, that tell samples apart, with alpha chosen by cross-validation.

    python examples/gene_selection.py                                    # made-up expression levels
    python examples/gene_selection.py expression.csv --label diagnosis   # yours: a sample on each line

The CSV file has a header, then each sample's name in the first column. Needs pandas, and
`pip install "l1logreg[plot]"` for --plot.
"""

import argparse

import numpy as np
import pandas as pd

import l1logreg

MARKERS = {"gene_0017": 1.3, "gene_0404": -1.3, "gene_1234": 1.2, "gene_2500": -1.2, "gene_4096": 1.1}


def made_up_expression(n_samples: int = 160, n_genes: int = 5000) -> tuple[pd.DataFrame, pd.Series]:
    """Return genes that vary together in blocks, each on its own scale. Only `MARKERS` shift in tumours."""
    random = np.random.default_rng(0)
    is_tumour = random.random(n_samples) < 0.5
    blocks = random.normal(size=(n_samples, n_genes // 50)).repeat(50, axis=1)
    levels = 0.5 * blocks + 0.85 * random.normal(size=(n_samples, n_genes))
    genes = pd.DataFrame(levels, columns=[f"gene_{number:04}" for number in range(n_genes)])
    genes[list(MARKERS)] += np.outer(is_tumour, list(MARKERS.values()))
    return 8 + genes * random.lognormal(0, 0.5, n_genes), pd.Series(np.where(is_tumour, "tumour", "normal"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", nargs="?", help="a CSV file (default: made-up data)")
    parser.add_argument("--label", default="label", help="its column of classes (default: label)")
    parser.add_argument("--plot", metavar="FILE", help="draw the loss curve and the coefficient path")
    arguments = parser.parse_args()
    if arguments.file:
        genes = pd.read_csv(arguments.file, index_col=0)
        if arguments.label not in genes:
            parser.error(f"{arguments.file} has no column {arguments.label!r} after the samples' names")
        labels = genes.pop(arguments.label)
    else:
        genes, labels = made_up_expression()

    # The loss that chose alpha flatters the model, so a quarter of each class stays out for an honest test.
    is_test = (labels.groupby(labels).cumcount() % 4 == 3).to_numpy()
    X, y = genes[~is_test], labels[~is_test]

    # Standardizing gives quiet genes the same chance as loud ones, and "1se" prefers the shorter list.
    choice = l1logreg.cross_validate(X, y, standardize=True, rule="1se")
    print(choice.summary(n_shown=8), choice.model.summary(), sep="\n\n")

    evaluation = l1logreg.evaluate(labels[is_test], choice.model.predict(genes[is_test]))
    print(f"\nOn {is_test.sum()} samples held out from all of the above:\n{evaluation}")

    if arguments.plot:
        from matplotlib.figure import Figure

        from l1logreg import plot

        figure = Figure(figsize=(12, 5), layout="constrained")
        left, right = figure.subplots(ncols=2)
        plot.cross_validation(choice, left)
        plot.coefficient_path(l1logreg.fit_path(X, y, choice.alphas, standardize=True), right)
        right.axvline(choice.alpha, color="black", linestyle=":")
        figure.savefig(arguments.plot)


if __name__ == "__main__":
    main()
