"""The default solver: Newton steps on a working set, which grows until no other column violates optimality."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._kernel_module import core
from ..linear_model import LinearModel
from ..matrix import require_features
from .model import LogisticModel
from .problem import Problem
from .solver import Floats, IterationCallback, Solver

# A round packs at most this many violators, or this multiple of the selected columns.
FIRST_COLUMNS = 48
GROWTH = 2.0
# While violators keep coming, a round shrinks the gap by no more than this: the set is still wrong.
ROUND_REDUCTION = 0.05
BUDGET = 2.0
FINAL_BUDGET = 6.0
NEAR = 1.0
FIRST_SHARE = 0.0
# Rough nanoseconds, on the scale of the kernels' own estimates.
ROUND_COST = 30_000
SPARSE_ENTRY_COST, DENSE_ENTRY_COST = 0.6, 0.2
# Along a path, columns are packed before they violate, in case their pull grows while alpha falls.
PULL_GROWTH = 0.25
ALPHAS_A_PASS = 8  # a vector register's worth, which one pass checks for little more than one
MARGIN = 1.0
EXTRAPOLATE = True


class WorkingSetSolver(Solver):
    """Only `_check`, a pass, and `_pack` meet the data; every step in between is on packed columns."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._screened_down_to = np.inf
        self._checked_at = self.alpha_max  # the alpha at whose optimum the screen last saw the pulls
        self._last_alphas = (0.0, 0.0)
        if self.options.warm_start is not None:
            self._start_from(self.options.warm_start)

    def solve(self, alpha: float, callback: IterationCallback | None = None) -> LogisticModel:
        self._screen_down_to(alpha)
        self._begin(alpha, callback)
        return self._run_rounds(alpha, watch=alpha)

    def solve_path(self, alphas: Sequence[float]) -> Iterator[LogisticModel]:
        self._screen_down_to(alphas[-1])
        done, width = 0, 1
        while done < len(alphas):
            batch = alphas[done : done + width]
            self._checked_at, previous = batch[-1], self._checked_at
            self._pack_violators(_lookahead(previous, batch[-1]))
            width = ALPHAS_A_PASS if self._pass_cost() > self.newton.spent * WIDE else 1
            following = alphas[min(done + len(batch) + width, len(alphas)) - 1]
            for model in self._solve_together(batch, watch=_lookahead(batch[-1], following)):
                done += 1
                yield model

    def _run_rounds(self, alpha: float, watch: float) -> LogisticModel:
        """Alternate passes and steps. A pass also learns every pull that would violate at `watch`."""
        newton, options = self.newton, self.options
        tightening = 1.0
        while True:
            self._check([newton.dual_point()] if self._screen.n_unpacked else [], watch)
            n_violators = self._screen.list_violators(alpha)
            gap = newton.certify(self._screen)
            self._record(gap)
            tolerance = options.tolerance(newton.objective)
            if newton.n_steps >= options.max_iter or (newton.stalled and not n_violators):
                return self._finish()
            if gap <= tolerance and (newton.distance <= tolerance or newton.stalled):
                return self._finish()
            tol, atol, budget = options.tol, options.atol, FINAL_BUDGET * self._pass_cost()
            if n_violators:
                self._pack_violators(NEAR * alpha)
                atol, budget = max(atol, ROUND_REDUCTION * newton.distance), BUDGET * self._pass_cost()
            if (
                newton.distance <= tolerance
                and newton.n_steps == self._history[max(-2, -len(self._history))].iteration
            ):
                # The estimate that stops the steps is below the true gap.
                tightening *= 0.1
            if tightening < 1e-12:
                return self._finish()
            newton.minimize(tightening * tol, tightening * atol, options.max_iter - newton.n_steps, budget)

    def _solve_together(self, alphas: Sequence[float], watch: float) -> Iterator[LogisticModel]:
        """Solve on the packed columns at each alpha, then check all in one pass; stop after one that failed."""
        newton, options = self.newton, self.options
        attempts, duals = [], []
        for alpha in alphas:
            self._begin(alpha, None)
            earlier, last = self._last_alphas
            self._last_alphas = last, alpha
            ratio = math.log(alpha / last) / math.log(last / earlier) if earlier > last > alpha > 0 else 0
            newton.follow_path(min(ratio, 2) * EXTRAPOLATE)
            newton.minimize(options.tol, options.atol, options.max_iter, np.inf)
            self._record(newton.certify(None))
            attempts.append(self._finish())
            if self._screen.n_unpacked:
                duals.append(newton.dual_point())
            if not attempts[-1].converged:
                break
        safe_above = self._check(duals, watch) if duals else np.zeros(len(attempts))
        for attempt, least in zip(attempts, safe_above, strict=True):
            if attempt.converged and attempt.alpha >= least:
                yield attempt
                continue
            if attempt is not attempts[-1]:
                self._start_from(attempt)
                self._last_alphas = (0.0, attempt.alpha)
                self._begin(attempt.alpha, None)
                self._pack_violators(max(attempt.alpha, alphas[-1]))
            self._history.clear()  # its gap did not cover the violators
            self._checked_at = attempt.alpha
            yield self._run_rounds(
                attempt.alpha, watch=_lookahead(attempt.alpha, alphas[-1]) if len(alphas) > 1 else watch
            )
            return

    def _check(self, duals: list[Floats], watch: float) -> Floats:
        """Make a pass; return, for each dual point, the least alpha at which no unpacked column violates."""
        if not duals:
            return np.zeros(0)
        side_by_side = duals[0] if len(duals) == 1 else np.hstack(duals)
        suspects = self._screen.suspects(side_by_side, watch)
        if len(suspects) == 0:
            return self._screen.update(np.empty((0, side_by_side.shape[1])))
        return self._screen.update(self.matrix.correlate(side_by_side, suspects))

    def _pack_violators(self, alpha: float) -> None:
        if self._screen.list_violators(alpha):
            limit = int(max(FIRST_COLUMNS, GROWTH * self.newton.n_nonzero, FIRST_SHARE * self._screen.n_unpacked ** .5))
            self._pack(self._screen.take_worst(limit if alpha > 0 else self.problem.n_features))

    def _pass_cost(self) -> float:
        if not self._screen.n_unpacked:
            return np.inf
        cost = self.matrix.n_entries * (SPARSE_ENTRY_COST if self.matrix.is_sparse else DENSE_ENTRY_COST)
        if not self.matrix.reads_columns:
            return ROUND_COST + 3 * cost  # packing takes whole passes too
        return ROUND_COST + max(cost - self.newton.packed_cost, 0) * min(
            1, 4 * self._screen.n_unpacked / self.problem.n_features + 0.2
        )

    def _screen_down_to(self, alpha: float) -> None:
        if alpha >= self._screened_down_to:
            return
        if alpha == 0:
            # Nothing is penalized, and the certificate needs all such columns packed.
            self._pack(np.setdiff1d(np.flatnonzero(self.norms), self.newton.features, assume_unique=True))
        self._screened_down_to = alpha
        self._screen = core.Screen(
            self.problem.penalty,
            self.null_dual,
            self.null_gradient,
            self.norms,
            self.matrix.is_sparse,
            self.dual_reach,
            alpha,
            self.newton.features,
        )

    def _start_from(self, model: LinearModel) -> None:
        problem, values = self.problem, model.coefficients.values
        require_features(self.matrix, model.n_features, model.feature_names)
        if values.shape[1] != problem.n_scores:
            raise ValueError(f"y has {len(problem.classes)} classes, but warm_start has {len(model.classes)}")
        self._pack(np.setdiff1d(model.support, self.newton.features, assume_unique=True))
        intercepts = np.atleast_1d(model.intercept) * float(self.options.fit_intercept)
        self.newton.start_from(model.support, values, intercepts)


WIDE = 0.3


def _lookahead(checked_at: float, alpha: float) -> float:
    """Return the pull, as an alpha, beyond which a column seen at `checked_at` is likely to violate at `alpha`."""
    return MARGIN * alpha * max(alpha / checked_at, 0.5) ** PULL_GROWTH if checked_at > alpha else alpha
