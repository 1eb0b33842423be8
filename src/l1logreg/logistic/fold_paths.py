"""Paths fitted to the training rows of folds, and their losses on the held-out rows."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..classifier import log_probabilities
from ..folds import Floats, Fold, Rows
from ..labels import Labels, as_sample_weights, training_labels
from ..linear_model import as_offsets
from ..matrix import Coefficients, ColumnsTooLarge, as_training_matrix
from ..measures import measure_named
from ..parallel import map_in_threads, raise_if_cancelled, share_threads
from .fitting import new_solver
from .model import LogisticModel
from .options import Options
from .problem import Problem

Result = TypeVar("Result")

# On less data a path is mostly Python, and threads would only queue for the interpreter.
ENTRIES_FOR_THREADS = 100_000
# Held-out scores are made for a few alphas at a time, so that they stay in the cache.
SCORES_AT_ONCE = 1 << 16
LEAST_SCORE_COLUMNS = 8


class FoldPaths:
    """The data and options of a cross-validation. Use it inside `threads.serial_blas`.

    A fold is a view of X, and its solver lives for one call of `fit`. So only the running folds hold
    packed columns, however many folds there are.
    """

    def __init__(self, X: Any, y: ArrayLike, options: Options) -> None:
        matrix = as_training_matrix(X, options.n_threads)
        self.solver = new_solver(Problem(matrix, y, options))
        """The solver for all rows."""
        n_rows, n_scores = matrix.shape[0], self.solver.problem.n_scores
        self.labels: Labels = training_labels(y, n_rows, options.sample_weight, options.class_weight)
        self.sample_weights = as_sample_weights(options.sample_weight, n_rows)
        self.unconverged: list[LogisticModel] = []
        self._offsets = None if options.offset is None else as_offsets(options.offset, n_rows, n_scores)
        # Folds are fitted to the classes' codes, since checking text labels again and again is slow.
        self._class_weight = options.class_weight
        if isinstance(given := options.class_weight, Mapping):
            labels = self.labels.classes.tolist()
            self._class_weight = {code: given.get(label, 1.0) for code, label in enumerate(labels)}
        self._matrix, self._n_threads = copy.copy(matrix), matrix.n_threads

    def for_each(self, job: Callable[[int], Result], n_folds: int) -> list[Result]:
        """Return `job(number)` for each fold, sharing the threads among them."""
        work, meeting = self._matrix.n_entries * self.solver.problem.n_scores, self._matrix.meeting
        at_once = n_folds if work >= ENTRIES_FOR_THREADS or meeting else 1
        n_workers, self._matrix.n_threads = share_threads(self._n_threads, at_once)
        results = meeting.map(job, n_folds) if meeting else map_in_threads(job, range(n_folds), n_workers)
        self.unconverged.sort(key=lambda model: (-model.alpha, model.gap))  # whichever fold came first
        return results

    def fit(
        self, fold: Fold, alphas: Sequence[float], start: LogisticModel | None = None, **changes: Any
    ) -> Iterator[LogisticModel]:
        """Fit the training rows at descending absolute alphas, with any `changes` to the options."""
        rows = fold.train.indices
        options = replace(
            self.solver.options,
            sample_weight=fold.train.weights(self.sample_weights),
            offset=None if self._offsets is None else self._offsets[rows],
            class_weight=self._class_weight,
            warm_start=start,
            **changes,
        )
        solver = new_solver(Problem(self._matrix.take_rows(rows), self.labels.codes[rows], options))
        for model in solver.solve_path(alphas):
            raise_if_cancelled()
            if not model.converged:
                self.unconverged.append(model)
            if solver.separable:
                self.solver.separable = True
            yield model

    def losses(
        self, models: Sequence[LogisticModel], rows: Rows, weights: Floats | None, loss: str
    ) -> Floats:
        """Return each model's loss on `rows`, given the weights of all rows."""
        codes, weights = self.labels.codes[rows.indices], rows.weights(weights)
        losses: list[float] = []
        for scores in self._scores(models, rows):
            if scores.shape[2] == 1 and loss == "logloss":
                losses.extend(_binary_log_losses(scores[:, :, 0], codes, weights))
            else:
                measure = measure_named(loss)
                losses.extend(
                    measure(_class_scores(one, loss), codes, weights) for one in scores.swapaxes(0, 1)
                )
        return np.array(losses)

    def _scores(self, models: Sequence[LogisticModel], rows: Rows) -> Iterator[Floats]:
        """Yield decision values of shape (rows, some models, scores), reading X only once."""
        n_rows, n_scores = len(rows.indices), self.solver.problem.n_scores
        step = max(
            1, LEAST_SCORE_COLUMNS * max(1, SCORES_AT_ONCE // (LEAST_SCORE_COLUMNS * n_rows)) // n_scores
        )
        batches = [models[first : first + step] for first in range(0, len(models), step)]
        parts = [Coefficients.side_by_side([model.coefficients for model in batch]) for batch in batches]
        multiply = self._multiplier(np.unique(np.concatenate([part.support for part in parts])), rows)
        for batch, part in zip(batches, parts, strict=True):
            raise_if_cancelled()
            scores = multiply(part)
            scores += np.ravel([model.intercept for model in batch])
            scores = scores.reshape(n_rows, len(batch), n_scores)
            if self._offsets is not None:
                scores += self._offsets[rows.indices, None, :]
            yield scores

    def _multiplier(self, support: np.ndarray, rows: Rows) -> Callable[[Coefficients], Floats]:
        """Return the product with `rows` of X, for coefficients within `support`."""
        try:
            storage, lines = self._matrix.take_columns(support, rows.indices)
        except ColumnsTooLarge:
            return self._matrix.take_rows(rows.indices).multiply
        return lambda part: storage.combine_lines(
            part.values, lines[np.searchsorted(support, part.support)], self._matrix.n_threads
        )


def _class_scores(scores: Floats, loss: str) -> Floats:
    """Turn one model's decision values into what the measure takes, with logarithms only if it needs them."""
    if scores.shape[1] > 1:
        return scores if loss == "classiferror" else log_probabilities(scores)
    return log_probabilities(scores[:, 0]) if loss == "quadratic" else scores * [-1, 1]


def _binary_log_losses(scores: Floats, codes: Any, weights: Floats | None) -> Floats:
    """Return the log loss of each column of decision values, overwriting them.

    This default case skips the probabilities of both classes, which would cost as much as the fits.
    """
    shares = np.full(len(codes), 1 / len(codes)) if weights is None else weights / weights.sum()
    scores *= (1.0 - 2 * codes)[:, None]  # now positive where wrong
    wrong_side = shares @ np.maximum(scores, 0)
    np.negative(np.abs(scores, out=scores), out=scores)
    return wrong_side + shares @ np.log1p(np.exp(scores, out=scores), out=scores)
