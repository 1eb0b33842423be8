"""The interior-point method of Koh, Kim and Boyd (JMLR 8, 2007).

It applies Newton's method to `loss + sum l1 u - (1/t) sum log(u^2 - w^2)`, raising t as the gap falls.
Every column takes part in every step, so it shares no choice of columns with the default solver.
"""

import numpy as np

from .._kernel_module import core
from .model import LogisticModel
from .problem import Problem
from .solver import Floats, IterationCallback, Solver

ARMIJO = 0.01
MOST_HALVINGS = 60
MOST_DIRECT_ROWS = 3000
PRODUCTS_BETWEEN_INTERRUPTS = 4 * 10**9  # Ctrl-C waits for the end of a BLAS call
PATIENCE = 20  # steps that neither lower the gap nor raise t, before giving up
NOISE = 16 * np.finfo(np.float64).eps


class InteriorPointSolver(Solver):
    def __init__(self, problem: Problem) -> None:
        _refuse_what_has_no_barrier(problem)
        super().__init__(problem)
        self._null_model = self.newton.export()
        _, norms = self._take_survey()
        self._pack(np.flatnonzero(norms))
        self._steps = core.BarrierSteps(self.newton)
        n_rows = self.matrix.shape[0]
        by_rows = not self.matrix.is_sparse and n_rows < min(problem.n_features, MOST_DIRECT_ROWS)
        self._dense_columns = self._steps.dense_columns() if by_rows else None

    def solve(self, alpha: float, callback: IterationCallback | None = None) -> LogisticModel:
        if alpha == 0 and self.alpha_max > 0:
            raise ValueError("solver='interior-point' needs an alpha above 0; use the default solver")
        newton = self.newton
        self._begin(alpha or 1.0, callback)  # an alpha_max of 0 gives the null model at any alpha
        self._alpha = alpha
        newton.start_from(*self._null_model)
        w, _, l1, _, _ = self._steps.columns()
        # The distances u + w and u - w are kept, not u: they become far smaller than w.
        self._below, self._above, self._direction = (alpha or 1.0) / l1, (alpha or 1.0) / l1, np.zeros_like(w)
        t, least_gap, idle_steps = 1 / (alpha or 1.0), np.inf, 0
        while True:
            gap = newton.certify(None)
            least_gap, idle_steps = min(gap, least_gap), 0 if gap < least_gap else idle_steps + 1
            is_last = newton.n_steps >= self.options.max_iter or (
                idle_steps >= PATIENCE and gap < 1e-6 * newton.objective
            )
            if (is_last or gap <= self.options.tolerance(newton.objective)) and self._round_to_zeros(is_last):
                return self._finish()
            self._record(gap)
            if newton.n_steps and newton.step_length >= 0.5:
                t = max(t, 2 * min(2 * len(w) / gap, t))
            self._take_step(t, gap)

    def _take_step(self, t: float, gap: float) -> None:
        w, gradient, l1, l2, _ = self._steps.columns()
        push_up, push_down = 1 / self._below, 1 / self._above
        by_w = gradient + l2 * w - (push_up - push_down) / t
        by_u = l1 - (push_up + push_down) / t
        # Eliminating u leaves the loss's Hessian plus a diagonal.
        up, down = push_up**2 / t, push_down**2 / t
        rhs = (up - down) / (up + down) * by_u - by_w
        rtol = min(0.1, 0.3 * gap / max(np.sqrt(by_w @ by_w + by_u @ by_u), gap))
        dw = self._direction = self._solve(l2 + 4 * up * (down / (up + down)), rhs, rtol)
        d_below, d_above = (2 * down * dw - by_u) / (up + down), (-2 * up * dw - by_u) / (up + down)

        relative = np.concatenate([d_below * push_up, d_above * push_down])
        linear, quadratic = l1 @ (d_below + d_above) / 2 + (l2 * w) @ dw, (l2 * dw) @ dw / 2
        slope = self._steps.aim(w + dw) + linear - relative.sum() / t
        for halvings in range(MOST_HALVINGS):
            length = 0.5**halvings
            if length * relative.min() <= -1:
                continue
            barrier = -np.log1p(length * relative).sum() / t
            change = self._steps.loss_change(length) + length * (linear + length * quadratic) + barrier
            if change <= ARMIJO * length * slope + NOISE * self.newton.objective:
                break
        else:
            length = 0.0
        self._steps.advance(length, True)
        self._below += length * d_below
        self._above += length * d_above

    def _solve(self, shifts: Floats, rhs: Floats, rtol: float) -> Floats:
        if self._dense_columns is None:
            return self._steps.solve(shifts, rhs, self._direction, rtol, not self.matrix.is_sparse)
        # With more columns than rows, Woodbury's identity leaves an m x m system.
        from scipy.linalg import LinAlgError, cho_factor, cho_solve

        columns, curvature = self._dense_columns, self._steps.curvature()
        if self.options.fit_intercept:
            columns = columns - (columns @ curvature / curvature.sum())[:, None]
        root = np.sqrt(shifts)
        scaled = columns * np.sqrt(curvature) / root[:, None]
        system = np.eye(len(curvature))
        for part in np.array_split(scaled, 1 + scaled.size * len(system) // PRODUCTS_BETWEEN_INTERRUPTS):
            system += part.T @ part
        try:
            factor = cho_factor(system)
        except LinAlgError:  # rounding has swallowed the identity
            return self._steps.solve(shifts, rhs, self._direction, rtol, False)
        return (rhs / root - scaled @ cho_solve(factor, scaled.T @ (rhs / root))) / root

    def _round_to_zeros(self, regardless: bool) -> bool:
        """Zero the coefficients that only the barrier keeps from 0; undo that if it costs the tolerance."""
        w, gradient, l1, _, diagonal = self._steps.columns()
        self._steps.aim(np.where(np.abs(diagonal * w - gradient) > l1, w, 0))
        self._steps.advance(1, False)
        gap = self.newton.certify(None)
        if regardless or gap <= self.options.tolerance(self.newton.objective):
            self._record(gap)
            return True
        self._steps.aim(w)
        self._steps.advance(1, False)
        return False


def _refuse_what_has_no_barrier(problem: Problem) -> None:
    unsupported = {
        "three or more classes": problem.n_scores > 1,
        "bounds": problem.lower is not None,
        "l1_ratio=0": problem.options.l1_ratio == 0,
        "a penalty_factor of 0": problem.factors is not None and not problem.factors.all(),
    }
    for feature, is_used in unsupported.items():
        if is_used:
            raise ValueError(f"solver='interior-point' does not take {feature}; use the default solver")
