// Conjugate gradients on the Hessian of the dual, for Newton steps and for gradients alike:
// `(diag(c + damping) - τ Pᵀ diag(1/r) P) x = rhs`, preconditioned by that diagonal.

FUNCTION real preconditioned(CONTEXT, uint j) {
    return COLUMN(RESIDUAL)[j] / at_least(COLUMN(DIAGONAL)[j], TINY);
}

// Takes the right-hand side in RESIDUAL and the damping in DIAGONAL. The residual is to shrink by
// the factor `accuracy` in at most `budget` passes.
FUNCTION void start_system(CONTEXT, real accuracy, uint budget) {
    real norm = 0;
    EACH_POINT(j, COLUMNS) {
        real v = COLUMN(SCALING)[j];
        COLUMN(DIAGONAL)[j] += COLUMN(SUMS)[j] * v * (1 + RIDGE * REAL_EPSILON);
        real along = preconditioned(c, j);
        COLUMN(SOLUTION)[j] = 0, COLUMN(DIRECTION)[j] = along, COLUMN(FACTOR)[j] = along * v;
        norm += along * COLUMN(RESIDUAL)[j];
    }
    c.norm = over_block(c, SUM, norm);
    c.enough = c.norm * (accuracy * accuracy), c.products = budget;
}

// Whether a MULTIPLY sweep and `step_system` must follow. If not, SOLUTION is final.
FUNCTION bool system_needs_product(CONTEXT) {
    if (c.norm > c.enough && c.products > 0) {
        c.products -= 1, c.passes += 1;
        return true;
    }
    // One Jacobi step needs no pass.
    EACH_POINT(j, COLUMNS) COLUMN(SOLUTION)[j] += preconditioned(c, j);
    return false;
}

FUNCTION void step_system(CONTEXT) {
    real coupling = tau(c, ROWS) * tau(c, COLUMNS), curvature = 0, norm = 0;
    VECTOR real *product = COLUMN(MEAN);
    EACH_POINT(j, COLUMNS) {
        real along = COLUMN(DIRECTION)[j];
        product[j] = COLUMN(DIAGONAL)[j] * along - COLUMN(SCALING)[j] * coupling * column_sum(c, j);
        curvature += along * product[j];
    }
    real stretch = c.norm / over_block(c, SUM, curvature);
    if (!(stretch > 0 && is_finite(stretch))) {
        // Rounding has left no direction of descent.
        c.norm = 0;
        return;
    }
    EACH_POINT(j, COLUMNS) {
        COLUMN(RESIDUAL)[j] -= stretch * product[j];
        COLUMN(SOLUTION)[j] += stretch * COLUMN(DIRECTION)[j];
        norm += preconditioned(c, j) * COLUMN(RESIDUAL)[j];
    }
    norm = over_block(c, SUM, norm);
    EACH_POINT(j, COLUMNS) {
        real along = COLUMN(DIRECTION)[j] * (norm / c.norm) + preconditioned(c, j);
        COLUMN(DIRECTION)[j] = along, COLUMN(FACTOR)[j] = along * COLUMN(SCALING)[j];
    }
    c.norm = norm;
}
