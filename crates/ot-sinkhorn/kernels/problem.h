// One problem's memory.
//
// The plan is `u[i] K[i, j] v[j]`, with `K[i, j] = exp((offset[i] + offset[j] - C[i, j]) / epsilon)`,
// as on the CPU. Between sweeps, a point's values are only ever touched by the lane that EACH_POINT
// gives it to, so that work on vectors needs no barriers.

#define ENTRIES (size_t(c.n) * c.m)
#define COSTS (c.in0 + c.problem * ENTRIES)
#define RESULT (c.out0 + c.problem * ENTRIES)
#define STATE_SIZE (HEADER_SIZE + size_t(SAVED_VECTORS) * (c.n + c.m))

enum { ROWS, COLUMNS };

// The vectors of both sides. Those before MEAN are saved for gradients.
enum {
    REFERENCE, // the floored mass when the kernel was built; zero for a point that nothing reaches
    MASS,      // the share of the plan that the point should have
    SUMS,      // the kernel times the other side's scaling
    SCALING,   // `u` or `v`
    HIGH,      // the offset, as a pair
    LOW,
    BASE,      // the shift, which is subtracted from the point's costs
    MEAN,      // a gradient's mean over the point's pairs
    FACTOR,    // what a sweep multiplies the point's pairs by
    OWN_VECTORS
};
// Of the rows alone.
enum { SHIFT = OWN_VECTORS, ROWS_END };
// Of the columns alone.
enum { SHORTFALL = OWN_VECTORS, SAVED, RESIDUAL, DIAGONAL, SOLUTION, DIRECTION, COLUMNS_END };
// The rest of a solved state: the potential, the point's mass in the plan over its weight, and what
// a unit of its weight adds to the objective.
enum { STATE_KEPT = STATE_POTENTIAL + 1, STATE_WORTH, STATE_END };

static_assert(ROWS_END == ROW_VECTORS && COLUMNS_END == COLUMN_VECTORS, "the host's layout differs");
static_assert(STATE_POTENTIAL == MEAN && STATE_END == SAVED_VECTORS, "the host's layout differs");

FUNCTION uint points(CONTEXT, uint side) { return side == ROWS ? c.n : c.m; }

#define EACH_POINT(i, side) for (uint i = c.lane; i < points(c, side); i += c.lanes)

FUNCTION VECTOR real *values(CONTEXT, uint side, uint which) {
    return c.vectors + (side == ROWS ? which * c.n : ROW_VECTORS * c.n + which * c.m);
}

#define OF(which) values(c, side, which)
#define ROW(which) values(c, ROWS, which)
#define COLUMN(which) values(c, COLUMNS, which)

// Where a vector starts in a problem's solved state.
FUNCTION uint saved_at(CONTEXT, uint side, uint which) {
    return HEADER_SIZE + (side == ROWS ? which * c.n : SAVED_VECTORS * c.n + which * c.m);
}

FUNCTION GLOBAL real *new_state(CONTEXT) { return c.out3 + c.problem * STATE_SIZE; }

// A sweep leaves each column's sum in `parts` pieces, one for each slice of each tile.
FUNCTION VECTOR real *part(CONTEXT, uint index) { return COLUMN(COLUMN_VECTORS + index); }

FUNCTION real column_sum(CONTEXT, uint j) {
    real sum = 0;
    UNROLL for (uint k = 0; k < c.parts; ++k) sum += part(c, k)[j];
    return sum;
}

FUNCTION real column_minimum(CONTEXT, uint j) {
    real minimum = c.infinity;
    for (uint k = 0; k < c.parts; ++k) minimum = fmin(minimum, part(c, k)[j]);
    return minimum;
}

FUNCTION GLOBAL const real *weights(CONTEXT, uint side) {
    return (side == ROWS ? c.in1 : c.in2) + size_t(c.problem) * points(c, side);
}

FUNCTION real total(CONTEXT, uint side) { return side == ROWS ? c.row_total : c.column_total; }

FUNCTION bool is_exact(CONTEXT, uint side) {
    return (side == ROWS ? c.exact_rows : c.exact_columns) != 0;
}

FUNCTION bool is_balanced(CONTEXT) { return is_exact(c, ROWS) && is_exact(c, COLUMNS); }

// The weight of a relaxed marginal's penalty.
FUNCTION real rho(CONTEXT, uint side) {
    return (side == ROWS ? c.row_strength : c.column_strength) * c.last_epsilon;
}

// The exponent of a side's update: 1 if it is exact, 0 if it is free.
FUNCTION real tau(CONTEXT, uint side) {
    return is_exact(c, side) ? ONE : rho(c, side) / (rho(c, side) + c.epsilon);
}

// A finite cost or potential in the unit of the offsets. Scaling by a power of two loses no digit.
FUNCTION real in_units(CONTEXT, real cost) { return within(cost * c.unit, LARGEST); }

// A cost less the shifts of its row and column, of which any two may cancel. They are halved so
// that their sum cannot overflow.
FUNCTION real subtract_shifts(CONTEXT, real cost, uint i, uint j) {
    if (c.shifted == 0) return cost;
    Pair sum = exact_sum(ROW(BASE)[i] / 2, COLUMN(BASE)[j] / 2);
    return fmax((cost / 2 - sum.high - sum.low) * 2, -REAL_MAX);
}

FUNCTION real shifted_cost(CONTEXT, uint i, uint j) {
    return subtract_shifts(c, COSTS[i * c.m + j], i, j);
}

// Whether a gradient needs the solution of a linear system.
FUNCTION bool is_implicit(CONTEXT) { return c.task == TASK_PLAN || c.task == TASK_TRANSPORT_COST; }

// The mass that the iteration gives a point.
FUNCTION real target(CONTEXT, uint side, uint i) {
    return OF(REFERENCE)[i] > 0 ? at_least(OF(MASS)[i], MASS_FLOOR) : ZERO;
}

// One half of a Sinkhorn iteration: the scaling that gives each point its mass.
FUNCTION void rescale(CONTEXT, uint side) {
    EACH_POINT(i, side) OF(SCALING)[i] = target(c, side, i) / at_least(OF(SUMS)[i], TINY);
}
