"""The default solver: Newton steps on a working set, which grows until no other column violates."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .._kernel_module import core
from ..linear_model import LinearModel
from ..matrix import ColumnsTooLarge, require_features
from .model import LogisticModel
from .problem import Problem
from .remote_columns import RemoteColumns
from .solver import Floats, IterationCallback, Solver

# A round packs at most this many violators, or this multiple of the selected columns. Where more
# columns come for the same price, it takes more at a time, and those that come near to violating too.
FIRST_COLUMNS, GROWTH = 100, 2
MANY_COLUMNS, EAGER_GROWTH, NEARLY = 48, 3, 0.75

# While violators keep coming the set is wrong, and solving tightly on it is waste. A round then shrinks
# the gap by at most this factor. Its steps may cost so many passes, or more when no violator is known.
ROUND_REDUCTION = 0.1
PASSES_WHILE_GROWING, PASSES_WHEN_SETTLED = 2, 6
# Where every pass reads all of X and no known violator is left out, finishing now may spare a round.
PASSES_TO_SPARE_ONE = 1

# Rough nanoseconds, on the scale of the kernels' own estimates.
ROUND_COST = 30_000

ALPHAS_A_PASS = 8  # a vector register's worth, which one pass checks for little more than one


class WorkingSetSolver(Solver):
    """Only `_check`, a pass, and `_pack` meet the data; every step in between is on packed columns."""

    _is_remote = False

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._screened_down_to = np.inf
        self._is_at_null_model = self.options.warm_start is None
        self._path_so_far = (0.0, self.alpha_max)  # the last two alphas
        if self.options.warm_start is not None:
            self._warm_start(self.options.warm_start)

    def solve(self, alpha: float, callback: IterationCallback | None = None) -> LogisticModel:
        self._screen_down_to(alpha)
        self._begin(alpha, callback)
        return self._run_rounds(alpha, watch=alpha)

    def solve_path(self, alphas: Sequence[float]) -> Iterator[LogisticModel]:
        self._screen_down_to(alphas[-1])
        done, width = 0, 1
        while done < len(alphas):
            batch = alphas[done : done + width]
            self._pack_violators(_lookahead(self._path_so_far[1], batch[-1]))
            width = ALPHAS_A_PASS if 3 * self._pass_cost() > self.newton.spent else 1
            next_end = alphas[min(done + len(batch) + width, len(alphas)) - 1]
            for model in self._solve_together(batch, watch=_lookahead(batch[-1], next_end)):
                done += 1
                yield model

    def _run_rounds(self, alpha: float, watch: float) -> LogisticModel:
        """Alternate passes and steps. A pass also learns every pull that would violate at `watch`."""
        newton, options, screen = self.newton, self.options, self._screen
        tightening = 1.0
        while True:
            if screen.n_unpacked and not self._is_at_null_model:  # whose pulls the survey gave
                screen.note(newton.loss)
                self._check(watch)
            n_violators = screen.list_violators(alpha)
            gap = newton.certify(screen)
            self._record(gap)
            tolerance = options.tolerance(newton.objective)
            is_stuck = newton.stalled or tightening < 1e-12
            if gap <= tolerance and (newton.distance <= tolerance or is_stuck):
                return self._finish()
            if newton.n_steps >= options.max_iter or newton.separable or (is_stuck and not n_violators):
                return self._finish()

            steps_before, self._is_at_null_model = newton.n_steps, False
            if n_violators:
                self._pack_violators(alpha)
                self._step(tightening, PASSES_WHILE_GROWING, ROUND_REDUCTION * newton.distance)
                if not (self.matrix.reads_columns or newton.stalled or screen.list_violators(alpha)):
                    self._step(tightening, PASSES_TO_SPARE_ONE)
            else:
                self._step(tightening, PASSES_WHEN_SETTLED)
            if newton.n_steps == steps_before and not n_violators:
                tightening *= 0.1  # the estimate that stops the steps lies below the true gap

    def _step(self, tightening: float, passes: float, enough: float = 0) -> None:
        """Step until the tolerance or a distance of `enough` is reached, or so many passes are spent."""
        newton, options = self.newton, self.options
        tol, atol = tightening * options.tol, max(tightening * options.atol, enough)
        newton.minimize(tol, atol, options.max_iter - newton.n_steps, passes * self._pass_cost())

    def _solve_together(self, alphas: Sequence[float], watch: float) -> Iterator[LogisticModel]:
        """Solve on the packed columns at each alpha, and check them all in one pass.

        The first that fails is finished in rounds, and those after it are dropped.
        """
        attempts, screen = [], self._screen
        for alpha in alphas:
            attempts.append(self._attempt(alpha))
            if screen.n_unpacked:
                screen.note(self.newton.loss)
            if not attempts[-1].converged:
                break
        safe_from = self._check(watch) if screen.n_unpacked else np.zeros(len(attempts))
        for attempt, least_alpha in zip(attempts, safe_from, strict=True):
            if attempt.converged and attempt.alpha >= least_alpha:
                yield attempt
                continue
            if attempt is not attempts[-1]:
                self._pack_violators(attempts[-1].alpha)
                self._begin(attempt.alpha, None)
                self._move_to(attempt)
                self._path_so_far = (0.0, attempt.alpha)
            self._history.clear()  # its gap did not cover the violators
            yield self._run_rounds(
                attempt.alpha, _lookahead(attempt.alpha, alphas[-1]) if alphas[1:] else watch
            )
            return

    def _attempt(self, alpha: float) -> LogisticModel:
        """Return the next model of a path, supposing that no unpacked column violates."""
        newton, options = self.newton, self.options
        earlier, last = self._path_so_far
        self._path_so_far, self._is_at_null_model = (last, alpha), False
        self._begin(alpha, None)
        # Coefficients are close to linear in log alpha.
        ratio = math.log(alpha / last) / math.log(last / earlier) if earlier > last > alpha > 0 else 0
        newton.follow_path(min(ratio, 2))
        newton.minimize(options.tol, options.atol, options.max_iter, np.inf)
        self._record(newton.certify(None))
        return self._finish()

    def _check(self, watch: float) -> Floats:
        """Make a pass; return for each noted dual point the least alpha at which no column violates."""
        duals, suspects = self._screen.suspects(watch)
        if len(suspects) == 0:
            return self._screen.update(np.empty((0, duals.shape[1])))
        return self._screen.update(self.matrix.correlate(duals, suspects))

    def _pack(self, features: NDArray[np.intp]) -> None:
        """Once the columns are too large for this process, leave them all where the data is."""
        if not self._is_remote:
            try:
                return super()._pack(features)
            except ColumnsTooLarge:
                self.newton.let_columns_go(partial(RemoteColumns, self.problem), self.matrix.pass_cost)
                self._is_remote = True
        if len(features):
            self.newton.add_remote_columns(features)

    def _pack_violators(self, alpha: float) -> None:
        if not self._screen.list_violators(alpha):
            return
        cheap, selected = self.matrix.cheap_columns, self.newton.n_nonzero
        limit = max(FIRST_COLUMNS, GROWTH * selected)
        if self._is_remote:  # no column travels, and each step is several passes
            limit = max(EAGER_GROWTH * MANY_COLUMNS, limit)
        elif cheap > MANY_COLUMNS:
            self._screen.list_violators(NEARLY * alpha)
            limit = max(cheap, EAGER_GROWTH * selected)
        elif cheap:  # a few columns cost as much as a pass, so another round is better than wrong ones
            limit = max(cheap, selected)
        self._pack(self._screen.take_worst(limit))

    def _pass_cost(self) -> float:
        if not self._screen.n_unpacked:
            return np.inf
        cost = self.matrix.pass_cost
        if not self.matrix.reads_columns:
            return ROUND_COST + 3 * cost  # packing takes whole passes too
        # Screening drops the shortest columns, so the entries left fall more slowly than the columns.
        share_left = min(1, 0.2 + 4 * self._screen.n_unpacked / self.problem.n_features)
        return ROUND_COST + share_left * max(cost - self.newton.packed_cost, 0)

    def _screen_down_to(self, alpha: float) -> None:
        if alpha >= self._screened_down_to:
            return
        gradient, norms = self._take_survey()
        if alpha == 0:  # nothing is penalized, and the certificate needs every such column packed
            self._pack_missing(np.flatnonzero(norms))
        self._screened_down_to = alpha
        self._screen = core.Screen(
            self.problem.penalty,
            self.null_dual,
            gradient,
            norms,
            self.matrix.is_sparse,
            self.dual_reach,
            alpha,
            self.newton.features,
            self.matrix.n_threads,
        )

    def _pack_missing(self, features: NDArray[np.intp]) -> None:
        self._pack(np.setdiff1d(features, self.newton.features, assume_unique=True))

    def _warm_start(self, model: LinearModel) -> None:
        require_features(self.matrix, model.n_features, model.feature_names)
        if len(model.classes) != len(self.problem.classes):
            raise ValueError(
                f"y has {len(self.problem.classes)} classes, but warm_start has {len(model.classes)}"
            )
        self._pack_missing(model.support)
        null_model, null_loss = self.newton.export(), self.newton.objective
        self._move_to(model)
        if not self.newton.objective <= null_loss:  # a model of other data can be a hopeless start
            self.newton.start_from(*null_model)

    def _move_to(self, model: LinearModel) -> None:
        intercepts = np.atleast_1d(model.intercept) * float(self.options.fit_intercept)
        self.newton.start_from(model.support, model.coefficients.values, intercepts)


def _lookahead(seen_at: float, alpha: float) -> float:
    """Return the pull beyond which a column last seen at `seen_at` is likely to violate at `alpha`.

    The strong rule supposes that a pull grows as fast as alpha falls. A quarter of that packs far
    fewer columns, and the pass catches the rest.
    """
    return alpha * max(alpha / seen_at, 0.5) ** 0.25 if seen_at > alpha else alpha
