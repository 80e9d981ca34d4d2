// From a survey to the first iteration. The checks come in the CPU's order, and each function
// returns false once it has reported a fault.

// Whether any lane has found something, which is then the least index of all.
FUNCTION bool found(CONTEXT, THREAD real &index) {
    index = over_block(c, MINIMUM, index);
    return index < REAL_MAX;
}

FUNCTION bool fail(CONTEXT, uint status, real first, real second, real third) {
    report(c, c.problem, status, first, second, third);
    return false;
}

FUNCTION bool check_weights(CONTEXT, uint side) {
    Pair sum = {0, 0};
    real invalid = REAL_MAX;
    EACH_POINT(i, side) {
        real weight = weights(c, side)[i];
        if (!(weight >= 0 && is_finite(weight))) invalid = fmin(invalid, real(i));
        sum = add(sum.high, sum.low, weight);
    }
    if (found(c, invalid)) {
        return fail(c, STATUS_INVALID_WEIGHT, real(side), invalid, weights(c, side)[uint(invalid)]);
    }
    real all = over_block(c, SUM, sum.high);
    if (!is_finite(all)) return fail(c, STATUS_HUGE_MASS, real(side), 0, 0);
    if (side == ROWS) c.row_total = all;
    if (side == COLUMNS) c.column_total = all;
    return true;
}

FUNCTION bool check_masses(CONTEXT) {
    real a = c.row_total, b = c.column_total;
    if ((a > 0) != (b > 0)) return fail(c, STATUS_ZERO_MASS, real(a > 0 ? COLUMNS : ROWS), 0, 0);
    if (!is_balanced(c) || fabs(a - b) <= c.mass_slack * fmax(a, b)) return true;
    return fail(c, STATUS_MASS_MISMATCH, a, b, 0);
}

FUNCTION bool check_costs(CONTEXT) {
    real row = REAL_MAX;
    EACH_POINT(i, ROWS) if (ROW(INVALID)[i] < REAL_MAX) row = fmin(row, real(i));
    if (!found(c, row)) return true;
    real column = ROW(INVALID)[uint(row)];
    return fail(c, STATUS_INVALID_COST, row, column, COSTS[uint(row) * c.m + uint(column)]);
}

// Sets a side's vectors, leaving out the points that have only forbidden pairs.
FUNCTION bool start_side(CONTEXT, uint side) {
    real stranded = REAL_MAX, movable = 0;
    EACH_POINT(i, side) {
        real weight = weights(c, side)[i];
        bool reachable = (side == ROWS ? ROW(PARTNERS)[i] : column_sum(c, i)) > 0;
        if (weight > 0 && reachable) movable = 1;
        if (weight > 0 && !reachable) stranded = fmin(stranded, real(i));
        real mass = reachable ? weight / total(c, side) : ZERO;
        real reference = reachable ? at_least(mass, MASS_FLOOR) : ZERO;
        OF(MASS)[i] = mass, OF(REFERENCE)[i] = reference, OF(SCALING)[i] = reference;
        OF(HIGH)[i] = 0, OF(LOW)[i] = 0;
    }
    if (!found(c, stranded)) return true;
    if (!is_exact(c, side) && over_block(c, MAXIMUM, movable) > 0) return true;
    return fail(c, STATUS_INFEASIBLE, real(side), stranded, 0);
}

FUNCTION bool start_warm(CONTEXT) {
    GLOBAL const real *potentials = c.in3 + size_t(c.problem) * c.m;
    real invalid = REAL_MAX;
    EACH_POINT(j, COLUMNS) {
        if (!is_finite(potentials[j])) invalid = fmin(invalid, real(j));
        COLUMN(HIGH)[j] = in_units(c, potentials[j] - COLUMN(BASE)[j]);
    }
    c.warming = 1, c.has_offsets = 1;
    if (!found(c, invalid)) return true;
    return fail(c, STATUS_INVALID_START, 0, invalid, potentials[uint(invalid)]);
}

FUNCTION bool check_problem(CONTEXT) {
    return check_weights(c, ROWS) && check_weights(c, COLUMNS) && check_masses(c) && check_costs(c);
}

FUNCTION bool start_problem(CONTEXT) {
    return start_side(c, ROWS) && start_side(c, COLUMNS) && (c.warm == 0 || start_warm(c));
}
