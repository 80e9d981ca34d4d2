// Gradients by implicit differentiation, as on the CPU, and resumable like the iteration.
//
// For the loss `<P, W>`, `α` and `β` are `τ` times the means of `W - β` over each row and of
// `W - α` over each column. The gradient to the costs is `P ∘ (α + β - W) / epsilon`, and those to
// the weights are the means. The result holds all gradients to costs, then to `a`, then to `b`.
// An adaptive epsilon adds the term that `cpu/backward.rs` derives.

FUNCTION GLOBAL const real *solved_state(CONTEXT) { return c.in4 + c.problem * STATE_SIZE; }

#define STORED(which) (solved_state(c) + saved_at(c, side, which))

FUNCTION void load_side(CONTEXT, uint side) {
    EACH_POINT(i, side) {
        real stored[STATE_POTENTIAL];
        for (uint which = 0; which < STATE_POTENTIAL; ++which) stored[which] = STORED(which)[i];
        for (uint which = 0; which < STATE_POTENTIAL; ++which) OF(which)[i] = stored[which];
    }
}

FUNCTION void pose_adjoint(CONTEXT) {
    real largest = 0;
    EACH_POINT(j, COLUMNS) {
        COLUMN(SAVED)[j] = column_sum(c, j);
        COLUMN(RESIDUAL)[j] = tau(c, COLUMNS) * COLUMN(SCALING)[j] * COLUMN(SAVED)[j];
        largest = fmax(largest, fabs(COLUMN(RESIDUAL)[j]));
    }
    // Squared norms of the right-hand side must not leave the number range.
    c.magnitude = at_least(over_block(c, MAXIMUM, largest), REAL_MIN);
    EACH_POINT(j, COLUMNS) COLUMN(RESIDUAL)[j] /= c.magnitude, COLUMN(DIAGONAL)[j] = 0;
    start_system(c, c.goal, c.budget);
}

// Completes both sides' means after a product with `β`. Those of the columns are taken afresh, as
// the solve neglects columns of tiny mass.
FUNCTION void complete_means(CONTEXT) {
    EACH_POINT(i, ROWS) {
        ROW(MEAN)[i] -= ROW(SHIFT)[i];
        ROW(SHIFT)[i] = tau(c, ROWS) * ROW(MEAN)[i];
    }
    EACH_POINT(j, COLUMNS) {
        real sum = COLUMN(SAVED)[j] + tau(c, ROWS) * column_sum(c, j);
        COLUMN(MEAN)[j] = sum / at_least(COLUMN(SUMS)[j], TINY);
    }
}

// Makes a side's means the gradients to its weights, and sets the factors of those to the costs.
FUNCTION void weigh_side(CONTEXT, uint side, real upstream) {
    GLOBAL const real *header = solved_state(c);
    real epsilon = c.epsilon / c.unit;
    real factor = is_implicit(c) ? upstream / epsilon : upstream;
    real other = header[side == ROWS ? HEADER_COLUMN_TOTAL : HEADER_ROW_TOTAL];
    EACH_POINT(i, side) {
        real kept = STORED(STATE_KEPT)[i];
        if (!is_implicit(c)) {
            // The objective is a minimum over plans, so the plan's own change does not count.
            OF(MEAN)[i] = masked(upstream, STORED(STATE_WORTH)[i] - epsilon * (kept - other));
        } else {
            if (c.task == TASK_TRANSPORT_COST) OF(MEAN)[i] += OF(BASE)[i];
            OF(MEAN)[i] *= is_exact(c, side) ? upstream : upstream * kept;
        }
        real scaling = OF(MASS)[i] / at_least(STORED(SUMS)[i], TINY);
        OF(FACTOR)[i] = side == ROWS ? scaling * (factor * header[HEADER_MASS]) : scaling;
    }
}

FUNCTION GLOBAL real *weight_gradients(CONTEXT, uint side) {
    GLOBAL real *all = c.out0 + c.batch * ENTRIES + (side == ROWS ? 0 : size_t(c.batch) * c.n);
    return all + size_t(c.problem) * points(c, side);
}

FUNCTION void write_weights(CONTEXT) {
    real upstream = c.task == TASK_PLAN ? ONE : c.task == TASK_LOG_SCALE ? ZERO : c.in3[c.problem];
    real mean = 0;
    weigh_side(c, ROWS, upstream);
    weigh_side(c, COLUMNS, upstream);
    if (is_balanced(c)) {
        // `b` is rescaled to the mass of `a`, so only `a` can change the total.
        EACH_POINT(j, COLUMNS) mean += COLUMN(MEAN)[j] * COLUMN(MASS)[j];
        mean = over_block(c, SUM, mean);
    }
    EACH_POINT(i, ROWS) weight_gradients(c, ROWS)[i] = ROW(MEAN)[i] + mean;
    EACH_POINT(j, COLUMNS) weight_gradients(c, COLUMNS)[j] = COLUMN(MEAN)[j] - mean;
}

// Sets the gradient through an adaptive epsilon, after a DOT_COSTS sweep.
FUNCTION void set_scale_slope(CONTEXT) {
    GLOBAL const real *header = solved_state(c);
    // The derivative to `ln(epsilon)`, in the unit of the offsets.
    real sensitivity = 0;
    EACH_POINT(i, ROWS) sensitivity -= ROW(MEAN)[i];
    sensitivity = over_block(c, SUM, sensitivity);
    if (c.task == TASK_OBJECTIVE) sensitivity += c.in3[c.problem] * header[HEADER_REDUCED_OBJECTIVE];
    if (c.task == TASK_LOG_SCALE) sensitivity = c.in3[c.problem] * c.unit;
    SCALE_SLOPE = sensitivity * header[HEADER_LOG_SLOPE], MASK_LIMIT = header[HEADER_MASK_LIMIT];
}

FUNCTION void advance_gradient(CONTEXT) {
    c.job = NO_JOB, c.stale = 0;
    while (c.job == NO_JOB) {
        switch (c.step) {
        case BEGIN:
            if (solved_state(c)[HEADER_ROW_TOTAL] == 0) {
                EACH_POINT(i, ROWS) weight_gradients(c, ROWS)[i] = 0;
                EACH_POINT(j, COLUMNS) weight_gradients(c, COLUMNS)[j] = 0;
                request(c, CLEAR, WRITTEN);
                break;
            }
            c.shifted = uint(solved_state(c)[HEADER_SHIFTED]);
            c.unit = solved_state(c)[HEADER_UNIT], c.stale = 1;
            c.epsilon = c.last_epsilon = solved_state(c)[HEADER_EPSILON];
            load_side(c, ROWS);
            load_side(c, COLUMNS);
            c.step = ADJOINT_SOLVED;
            if (is_implicit(c)) request(c, AVERAGE, AVERAGED);
            break;
        case AVERAGED:
            pose_adjoint(c);
            c.step = SOLVE_SYSTEM;
            break;
        case SOLVE_SYSTEM:
            request(c, MULTIPLY, MULTIPLIED);
            if (system_needs_product(c)) break;
            EACH_POINT(j, COLUMNS) {
                COLUMN(SOLUTION)[j] *= c.magnitude;
                COLUMN(FACTOR)[j] = COLUMN(SOLUTION)[j] * COLUMN(SCALING)[j];
            }
            c.step = ADJOINT_SOLVED;
            break;
        case MULTIPLIED:
            step_system(c);
            c.step = SOLVE_SYSTEM;
            break;
        case ADJOINT_SOLVED:
            if (is_implicit(c)) complete_means(c);
            write_weights(c);
            request(c, WRITE, WRITTEN);
            if (solved_state(c)[HEADER_LOG_SLOPE] != 0) request(c, DOT_COSTS, COSTS_DOTTED);
            break;
        case COSTS_DOTTED:
            set_scale_slope(c);
            request(c, WRITE, WRITTEN);
            break;
        default:
            return;
        }
    }
}
