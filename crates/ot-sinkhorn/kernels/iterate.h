// The CPU's iteration, turned inside out: it runs until it needs a sweep of the matrix, names that
// job, and goes on from `step` when called again. One block can then alternate it with the sweeps,
// or the host can, with each sweep spread over many blocks.

enum {
    BEGIN,
    SURVEYED,
    REDUCED_ONCE,
    REDUCED_TWICE,
    START_PROBLEM,
    START_STAGE,
    STAGE_STARTED,
    CHOOSE_STEP,
    PLAIN_STEP,
    SOLVE_SYSTEM,
    MULTIPLIED,
    TRIED,
    NEWTON_ENDED,
    STEPPED,
    EVALUATE,
    ROWS_SUMMED,
    COLUMNS_SUMMED,
    AVERAGED,
    ADJOINT_SOLVED,
    COSTS_DOTTED,
    CLEARED,
    WRITTEN
};

FUNCTION void request(CONTEXT, uint job, uint next) { c.job = job, c.step = next; }

// One pass, which scales the rows for the present `v` and measures the columns; then `next`.
FUNCTION void evaluate(CONTEXT, uint next) { c.step = EVALUATE, c.then = next; }

FUNCTION bool in_early_stage(CONTEXT) { return c.warming == 0 && c.stages > 0; }

FUNCTION real stage_tolerance(CONTEXT) { return in_early_stage(c) ? STAGE_TOLERANCE : c.goal; }

// The last pass is kept for the true epsilon, so that an unfinished plan is still one of it.
FUNCTION uint stage_budget(CONTEXT) {
    if (c.warming != 0) return lesser(c.budget, WARM_PASSES);
    return in_early_stage(c) ? c.budget - 1 : c.budget;
}

FUNCTION void measure(CONTEXT) {
    EACH_POINT(j, COLUMNS) COLUMN(SUMS)[j] = column_sum(c, j);
    if (!is_exact(c, COLUMNS)) relax(c, COLUMNS);
    real error = 0;
    EACH_POINT(j, COLUMNS) {
        COLUMN(SHORTFALL)[j] = target(c, COLUMNS, j) - COLUMN(SUMS)[j] * COLUMN(SCALING)[j];
        error += fabs(COLUMN(SHORTFALL)[j]);
    }
    c.error = over_block(c, SUM, error);
}

// Moves the columns' scaling into their offsets, which it centres.
FUNCTION void absorb(CONTEXT) {
    real centre = 0;
    EACH_POINT(j, COLUMNS) {
        real reference = target(c, COLUMNS, j);
        if (reference > 0) {
            real drift = at_least(COLUMN(SCALING)[j], TINY) / reference;
            Pair offset = add(COLUMN(HIGH)[j], COLUMN(LOW)[j], c.epsilon * log(drift));
            COLUMN(HIGH)[j] = offset.high, COLUMN(LOW)[j] = offset.low;
            centre += COLUMN(MASS)[j] * offset.high;
        }
        COLUMN(REFERENCE)[j] = reference, COLUMN(SCALING)[j] = reference;
    }
    centre = over_block(c, SUM, centre);
    EACH_POINT(j, COLUMNS) {
        Pair offset = add(COLUMN(HIGH)[j], COLUMN(LOW)[j], -centre);
        COLUMN(HIGH)[j] = offset.high, COLUMN(LOW)[j] = offset.low;
    }
    c.stale = 1, c.has_offsets = 1;
}

// The relative error of the plan that rounding its offsets causes, or zero if that is at most
// MAX_KERNEL_ROUNDING. The marginals do not show this error.
FUNCTION real estimate_kernel_rounding(CONTEXT) {
    real mean = 0;
    EACH_POINT(i, ROWS) mean += masked(ROW(MASS)[i], fabs(ROW(HIGH)[i]));
    EACH_POINT(j, COLUMNS) mean += masked(COLUMN(MASS)[j], fabs(COLUMN(HIGH)[j]));
    real rounding = over_block(c, SUM, mean) * (REAL_EPSILON * REAL_EPSILON / 8) / c.epsilon;
    return rounding > MAX_KERNEL_ROUNDING ? fmin(rounding, real(2)) : ZERO;
}

FUNCTION bool absorb_if_drifted(CONTEXT) {
    real drifted = 0;
    EACH_POINT(j, COLUMNS) {
        real v = COLUMN(SCALING)[j], reference = COLUMN(REFERENCE)[j];
        if (v > reference * MAX_DRIFT || reference > v * MAX_DRIFT) drifted = 1;
    }
    if (over_block(c, MAXIMUM, drifted) == 0) return false;
    absorb(c);
    return true;
}

// Poses the system with each column damped by its own error over the radius.
FUNCTION void start_newton_step(CONTEXT) {
    EACH_POINT(j, COLUMNS) {
        real shortfall = COLUMN(SHORTFALL)[j];
        COLUMN(RESIDUAL)[j] = shortfall, COLUMN(DIAGONAL)[j] = fabs(shortfall) / c.radius;
        COLUMN(SAVED)[j] = COLUMN(SCALING)[j];
    }
    real accuracy = fmax(NEWTON_ACCURACY, NEWTON_MARGIN * stage_tolerance(c) / c.error);
    start_system(c, accuracy, lesser(stage_budget(c) - c.passes - 1, NEWTON_PASSES));
    c.attempt = 0;
}

// Scales the system's solution, bounds it, and adds it to the logarithm of the saved `v`.
FUNCTION void take_step(CONTEXT, real factor, real bound) {
    EACH_POINT(j, COLUMNS) {
        COLUMN(SOLUTION)[j] = within(COLUMN(SOLUTION)[j] * factor, bound);
        COLUMN(SCALING)[j] = COLUMN(SAVED)[j] * exp(COLUMN(SOLUTION)[j]);
    }
}

// The slope of the dual along the step.
FUNCTION real step_slope(CONTEXT) {
    real slope = 0;
    EACH_POINT(j, COLUMNS) slope += COLUMN(SOLUTION)[j] * COLUMN(SHORTFALL)[j];
    return over_block(c, SUM, slope);
}

// Keeps the Newton step that was tried, or shortens it if it overshot.
FUNCTION void judge_step(CONTEXT) {
    real start = c.slope, end = step_slope(c);
    if ((end >= -MAX_OVERSHOOT * start && start > 0) || c.passes >= stage_budget(c)) {
        if (c.attempt == 0 && end > UNDERSHOOT * start) {
            c.radius = fmin(RADIUS_GROWTH * c.radius, MAX_RADIUS);
        }
        c.step = NEWTON_ENDED;
        return;
    }
    real shrink = fmin(at_least(start / (start - end), MIN_SHRINK), MAX_SHRINK);
    take_step(c, shrink, REAL_MAX);
    c.slope = start * shrink, c.radius = fmax(c.radius * shrink, MIN_RADIUS), c.attempt += 1;
    if (c.attempt < NEWTON_ATTEMPTS) {
        evaluate(c, TRIED);
    } else {
        c.step = PLAIN_STEP, c.then = NEWTON_ENDED;
    }
}

// Makes the columns exact, and goes on to a cold start, the next stage or the plan.
FUNCTION void end_stage(CONTEXT) {
    rescale(c, COLUMNS);
    if (c.has_offsets != 0 && !in_early_stage(c)) {
        real rounding = estimate_kernel_rounding(c);
        if (rounding > c.error) c.error = rounding;
    }
    bool misled = c.warming != 0 && c.error > c.goal && c.passes < c.budget;
    if (!misled && !in_early_stage(c)) {
        save_solution(c);
        request(c, WRITE, WRITTEN);
        return;
    }
    absorb(c);
    if (misled) {
        EACH_POINT(j, COLUMNS) COLUMN(HIGH)[j] = 0, COLUMN(LOW)[j] = 0;
        c.warming = 0, c.radius = 0;
    } else {
        c.stages -= 1;
    }
    c.step = START_STAGE;
}

FUNCTION void choose_step(CONTEXT) {
    uint budget = stage_budget(c);
    c.previous = c.error;
    if (!(c.error > stage_tolerance(c) && c.passes < budget && c.stalls < MAX_STALLS)) {
        end_stage(c);
    } else if (c.radius > 0 && c.passes + 2 < budget) {
        start_newton_step(c);
        c.step = SOLVE_SYSTEM;
    } else {
        c.step = PLAIN_STEP, c.then = STEPPED;
    }
}

// Follows each survey before the iteration. Returns false once it has reported a fault.
FUNCTION bool take_survey(CONTEXT) {
    if (LEVEL_COUNT == 0 && c.shifted == 0 && !check_problem(c)) return false;
    if (c.row_total == 0) {
        clear_state(c);
        request(c, CLEAR, CLEARED);
        return true;
    }
    if (c.shifted == 0) {
        if (c.relative != 0 && search_masks(c)) {
            request(c, SURVEY, SURVEYED);
            return true;
        }
        set_epsilon(c);
        EACH_POINT(i, ROWS) ROW(BASE)[i] = 0;
        EACH_POINT(j, COLUMNS) COLUMN(BASE)[j] = 0;
    }
    c.step = START_PROBLEM;
    if (plan_stages(c) >= SHIFT_QUANTUM && c.shifted == 0) request(c, MINIMA, REDUCED_ONCE);
    return true;
}

// Runs until a sweep is needed. It leaves NO_JOB once the problem is reported.
FUNCTION void advance_solve(CONTEXT) {
    c.job = NO_JOB, c.stale = 0;
    while (c.job == NO_JOB) {
        switch (c.step) {
        case BEGIN:
            PROBE = c.infinity;
            request(c, SURVEY, SURVEYED);
            break;
        case SURVEYED:
            if (!take_survey(c)) return;
            break;
        case REDUCED_ONCE:
            EACH_POINT(i, ROWS) ROW(BASE)[i] = compute_shift(c, ROWS, i);
            EACH_POINT(j, COLUMNS) COLUMN(BASE)[j] = compute_shift(c, COLUMNS, j);
            request(c, MINIMA, REDUCED_TWICE);
            break;
        case REDUCED_TWICE:
            choose_shifts(c);
            request(c, SURVEY, SURVEYED);
            break;
        case CLEARED:
            report(c, c.problem, STATUS_EMPTY, 0, 0, 0);
            return;
        case START_PROBLEM:
            if (!start_problem(c)) return;
            c.step = START_STAGE;
            break;
        case START_STAGE:
            if (c.warming == 0 && c.passes + 1 >= c.budget) c.stages = 0;
            c.epsilon = c.last_epsilon, c.stale = 1;
            if (in_early_stage(c)) c.epsilon *= exp(c.stage_step * real(c.stages));
            evaluate(c, STAGE_STARTED);
            break;
        case STAGE_STARTED:
            c.best = c.error, c.stalls = 0, c.step = CHOOSE_STEP;
            break;
        case CHOOSE_STEP:
            choose_step(c);
            break;
        case PLAIN_STEP:
            rescale(c, COLUMNS);
            absorb_if_drifted(c);
            c.step = EVALUATE;
            break;
        case SOLVE_SYSTEM:
            if (system_needs_product(c)) {
                request(c, MULTIPLY, MULTIPLIED);
            } else {
                take_step(c, ONE, c.radius);
                c.slope = step_slope(c);
                evaluate(c, TRIED);
            }
            break;
        case MULTIPLIED:
            step_system(c);
            c.step = SOLVE_SYSTEM;
            break;
        case TRIED:
            judge_step(c);
            break;
        case NEWTON_ENDED:
            c.step = STEPPED;
            if (c.passes < stage_budget(c) && absorb_if_drifted(c)) evaluate(c, STEPPED);
            break;
        case STEPPED:
            if (c.radius == 0 && c.error > SLOW_RATE * c.previous) c.radius = FIRST_RADIUS;
            if (c.error >= c.best && c.error < NOISE * REAL_EPSILON) c.stalls += 1;
            c.best = fmin(c.best, c.error), c.step = CHOOSE_STEP;
            break;
        case EVALUATE:
            c.passes += 1;
            request(c, SUM_ROWS, ROWS_SUMMED);
            if (is_exact(c, ROWS)) request(c, SCALE_ROWS, COLUMNS_SUMMED);
            break;
        case ROWS_SUMMED:
            relax(c, ROWS);
            rescale(c, ROWS);
            EACH_POINT(i, ROWS) ROW(FACTOR)[i] = ROW(SCALING)[i];
            request(c, SUM_COLUMNS, COLUMNS_SUMMED);
            break;
        case COLUMNS_SUMMED:
            measure(c);
            c.step = c.then;
            break;
        default:
            finish_solution(c);
            return;
        }
    }
}
