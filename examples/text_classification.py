"""Classify documents by their words and word pairs, in a scikit-learn pipeline.

    python examples/text_classification.py                 # made-up reviews
    python examples/text_classification.py reviews.tsv     # yours: a label, a tab and a document on each line

Needs `pip install "l1logreg[sklearn,plot]"`.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import l1logreg
from l1logreg.sklearn import L1LogisticRegressionCV

PRAISE = ["superb", "moving", "witty", "gripping", "charming"]
BLAME = ["dull", "clumsy", "tedious", "shallow", "bland"]


def made_up_reviews(count: int = 2000) -> tuple[list[str], list[str]]:
    """Return filler with a few opinions in it. "not" turns an opinion round, which only word pairs show."""
    random = np.random.default_rng(0)
    texts, labels = [], random.choice(["bad", "good"], count).tolist()
    for label in labels:
        phrases = [f"word{rank}" for rank in random.zipf(1.3, 40) % 5000]
        for _ in range(4):
            is_praise = (label == "good") == (random.random() < 0.9)
            is_negated = random.random() < 0.3
            phrases.append("not " * is_negated + random.choice(PRAISE if is_praise != is_negated else BLAME))
        texts.append(" ".join(random.permutation(phrases)))
    return texts, labels


def read_documents(file: Path) -> tuple[list[str], list[str]]:
    texts, labels = [], []
    with file.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            label, tab, text = line.partition("\t")
            if not line.strip():
                continue
            if not tab:
                raise SystemExit(f"{file}, line {number}: expected a label, a tab and the document")
            texts.append(text)
            labels.append(label.strip())
    return texts, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, help="labelled documents (default: made-up ones)")
    parser.add_argument("--plot", metavar="FILE", help="draw the strongest terms and the confusion matrix")
    arguments = parser.parse_args()
    texts, labels = read_documents(arguments.file) if arguments.file else made_up_reviews()
    train_texts, test_texts, train_labels, test_labels = train_test_split(
        texts, labels, stratify=labels, random_state=0
    )

    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    classifier = L1LogisticRegressionCV(alphas=30, scoring="neg_log_loss")
    pipeline = make_pipeline(vectorizer, classifier).fit(train_texts, train_labels)
    terms = vectorizer.get_feature_names_out()
    print(f"alpha {classifier.alpha_:.3g} keeps {len(classifier.model_.support)} of {len(terms)} terms")

    # Two classes share one row of coefficients, in which positive speaks for the second.
    coef = classifier.coef_
    for label, row in zip(classifier.classes_, [-coef[0], coef[0]] if len(coef) == 1 else coef, strict=True):
        strongest = [terms[at] for at in np.argsort(-row)[:10] if row[at] > 0]
        print(f"for {label}: {', '.join(strongest)}")

    evaluation = l1logreg.evaluate(test_labels, pipeline.predict(test_texts))
    print(f"\nOn {len(test_texts)} documents held out from all of the above:\n{evaluation}")

    if arguments.plot:
        from matplotlib.figure import Figure

        from l1logreg import plot

        figure = Figure(figsize=(12, 5), layout="constrained")
        left, right = figure.subplots(ncols=2)
        plot.feature_weights(classifier, left, feature_names=terms)
        plot.confusion(evaluation, right)
        figure.savefig(arguments.plot)


if __name__ == "__main__":
    main()
