"""Seeded synthetic data: each family imitates a kind of data that people fit sparse classifiers to."""

from typing import Any

import numpy as np
from scipy import signal, sparse, stats

Sample = tuple[Any, np.ndarray]


def text(rows: int, words: int, classes: int = 2) -> Sample:
    """Return tf-idf rows of unit length over a vocabulary whose frequencies follow Zipf's law."""
    rng = np.random.default_rng(1)
    lengths = 1 + rng.lognormal(4.5, 0.6, rows).astype(int)
    X = _count_matrix(np.repeat(np.arange(rows), lengths), _zipf(rng, words, lengths.sum()), (rows, words))
    X.data = (1 + np.log(X.data)) * np.log(rows / np.bincount(X.indices)[X.indices])
    X.data /= np.repeat(np.sqrt(X.multiply(X).sum(axis=1)), np.diff(X.indptr))
    return X, _labels(rng, X, _zipf(rng, words, 500), np.ones(classes))


def genotypes(rows: int, markers: int) -> Sample:
    """Return allele counts (0, 1 or 2) in which neighbouring markers are inherited together."""
    rng = np.random.default_rng(2)
    thresholds = stats.norm.isf(rng.uniform(0.05, 0.5, markers))
    X = sum((_chain(rng, rows, markers, 0.95) > thresholds).astype(float) for _ in range(2))
    return X, _labels(rng, X, rng.choice(markers, 40), np.ones(2))


def clicks(rows: int) -> Sample:
    """Return one-hot rows of 12 fields that have from 4 to 100,000 levels, with 1% positives."""
    rng = np.random.default_rng(3)
    levels = np.geomspace(4, 100_000, 12).astype(int)
    starts = np.cumsum(levels) - levels
    fields = [start + _zipf(rng, count, rows) for start, count in zip(starts, levels, strict=True)]
    columns = np.column_stack(fields).ravel()
    X = _count_matrix(np.repeat(np.arange(rows), len(levels)), columns, (rows, levels.sum()))
    return X, _labels(rng, X, rng.choice(columns, 300), np.array([99, 1]))


def correlated(rows: int, columns: int, classes: int = 2) -> Sample:
    """Return dense Gaussian columns that correlate with their neighbours and with one common factor."""
    rng = np.random.default_rng(4)
    X = _chain(rng, rows, columns, 0.8) + 0.5 * rng.standard_normal((rows, 1))
    return X, _labels(rng, X, rng.choice(columns, 50), np.ones(classes))


def embeddings(rows: int, columns: int) -> Sample:
    """Return dense rows of unit length with a shared mean and a decaying spectrum. Every column matters."""
    rng = np.random.default_rng(11)
    mixing = rng.standard_normal((columns, columns)) / np.arange(1, columns + 1)[:, None] ** 0.5
    X = rng.standard_normal((rows, columns)) @ mixing + rng.standard_normal(columns)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, _labels(rng, X, np.arange(columns), np.ones(2))


def measurements(rows: int) -> Sample:
    """Return a raw table: 14 skewed quantities in units from 1 to 1,000, and two one-hot fields."""
    rng = np.random.default_rng(12)
    quantities = np.exp(0.5 * _chain(rng, rows, 14, 0.6)) * np.geomspace(1, 1000, 14)
    X = np.hstack([quantities, *(np.eye(levels)[_zipf(rng, levels, rows)] for levels in (4, 40))])
    return X, _labels(rng, stats.zscore(X), rng.choice(X.shape[1], 30), np.array([2, 1]))


def hashed(rows: int, buckets: int) -> Sample:
    """Return raw counts of words and word pairs, hashed with random signs."""
    rng = np.random.default_rng(13)
    owners = np.repeat(np.arange(rows), rng.geometric(1 / 25, rows))
    words = _zipf(rng, 50_000, len(owners))
    hashes = np.concatenate([words, 50_000 * (1 + words) + np.roll(words, 1)]) * 2_654_435_761 % 4_294_967_291
    entries = 1.0 - 2 * (hashes // buckets % 2), (np.tile(owners, 2), hashes % buckets)
    X = sparse.csr_array(entries, shape=(rows, buckets))
    return X, _labels(rng, X, rng.choice(X.indices, 1000), np.array([4, 1]))


def fingerprints(rows: int, bits: int) -> Sample:
    """Return binary rows that each vary one of 300 scaffolds, with 10% positives."""
    rng = np.random.default_rng(14)
    scaffolds = rng.random((300, bits)) < rng.beta(0.4, 16, bits)
    kept = scaffolds[_zipf(rng, 300, rows)] & (rng.random((rows, bits)) < 0.9)
    X = sparse.csr_array(kept | (rng.random((rows, bits)) < 0.005), dtype=float)
    return X, _labels(rng, X, rng.choice(X.indices, 150), np.array([9, 1]))


def expression(rows: int, genes: int) -> Sample:
    """Return logarithms of sparse counts, whose rates follow 20 hidden programmes."""
    rng = np.random.default_rng(15)
    loadings = rng.standard_normal((20, genes)) * (rng.random((20, genes)) < 0.1)
    rates = np.exp(0.5 * rng.standard_normal((rows, 20)) @ loadings + rng.normal(-3.8, 1.6, genes))
    X = sparse.csr_array(np.log1p(rng.poisson(rates)))
    return X, _labels(rng, X, rng.choice(X.indices, 100), np.ones(2))


def spectra(rows: int, channels: int) -> Sample:
    """Return sums of 40 broad peaks with a little noise, so that neighbouring columns nearly agree."""
    rng = np.random.default_rng(16)
    distances = (np.linspace(0, 1, channels) - rng.random((40, 1))) / rng.uniform(0.005, 0.05, (40, 1))
    X = rng.lognormal(0, 0.5, (rows, 40)) @ np.exp(-(distances**2)) + rng.normal(0, 0.01, (rows, channels))
    return X, _labels(rng, X, rng.choice(channels, 10), np.ones(2))


def _zipf(rng: np.random.Generator, levels: int, size: int) -> np.ndarray:
    frequencies = 1 / np.arange(2, levels + 2)
    return rng.choice(levels, size, p=frequencies / frequencies.sum())


def _count_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _chain(rng: np.random.Generator, rows: int, columns: int, correlation: float) -> np.ndarray:
    """Return rows that are each an autoregressive series, whose variance settles at 1."""
    noise = rng.standard_normal((rows, columns))
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=1)


def _labels(rng: np.random.Generator, X: Any, causes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Draw labels from a softmax model on the columns `causes`, with classes in about the ratio `shares`."""
    weights = np.zeros((X.shape[1], len(shares)))
    weights[causes] = rng.standard_normal((len(causes), len(shares)))
    scores = 2 * stats.zscore(X @ weights) + rng.gumbel(size=(X.shape[0], len(shares)))
    if len(shares) > 2:
        return scores.argmax(axis=1)
    margins = scores[:, 1] - scores[:, 0]
    return (margins > np.quantile(margins, shares[0] / shares.sum())).astype(int)
