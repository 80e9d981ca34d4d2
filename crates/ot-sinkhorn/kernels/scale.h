// From the first survey to the true epsilon, the shifts and the stages, as `scale.rs` and
// `cpu/shifts.rs` do.

// Statistics of the magnitudes that the last survey included.
struct Magnitudes {
    real mean;
    real count;
    real largest;
};

FUNCTION Magnitudes gather_magnitudes(CONTEXT) {
    Magnitudes all = {0, 0, 0};
    EACH_POINT(i, ROWS) {
        if (weights(c, ROWS)[i] > 0) all.count += ROW(INCLUDED)[i], all.largest = fmax(all.largest, ROW(PEAK)[i]);
    }
    all.count = over_block(c, SUM, all.count), all.largest = over_block(c, MAXIMUM, all.largest);
    real share = real(c.m) / at_least(all.count, ONE);
    EACH_POINT(i, ROWS) if (weights(c, ROWS)[i] > 0) all.mean += ROW(BULK)[i] * share;
    all.mean = over_block(c, SUM, all.mean);
    return all;
}

// Takes the magnitudes below `PROBE`. Returns whether another survey must look below a new probe.
FUNCTION bool search_masks(CONTEXT) {
    Magnitudes below = gather_magnitudes(c);
    bool is_first = LEVEL_COUNT == 0;
    if (!is_first && (below.largest == 0 || below.largest > MAX_LEVEL_RATIO * LEVEL)) return false;
    if (is_first || below.largest <= LEVEL / MASK_GAP) {
        MEAN_COST = below.mean, PAIR_COUNT = below.count, MASK_LIMIT = PROBE;
    }
    LEVEL = below.largest, LEVEL_COUNT += 1;
    PROBE = LEVEL * (1 - 1 / MASK_GAP);
    return c.adaptive != 0 && LEVEL_COUNT <= MAX_MASK_LEVELS && LEVEL >= MIN_MASK;
}

// Sets the true epsilon and its unit, and saves what its gradient needs.
FUNCTION void set_epsilon(CONTEXT) {
    real epsilon = c.own_epsilons != 0 ? c.in4[c.problem] : c.given_epsilon;
    if (MEAN_COST > 0) epsilon = fmin(fmax(epsilon * MEAN_COST, REAL_MIN), REAL_MAX);
    c.unit = ldexp(ONE, -int(within(floor(log2(epsilon)), MAX_EXPONENT)));
    c.epsilon = c.last_epsilon = epsilon * c.unit;
    if (c.lane == 0) {
        GLOBAL real *header = new_state(c);
        bool is_adaptive = c.adaptive != 0 && MEAN_COST > 0;
        header[HEADER_LOG_SCALE] = 0, header[HEADER_MASK_LIMIT] = MASK_LIMIT;
        header[HEADER_LOG_SLOPE] = is_adaptive ? 1 / (MEAN_COST * c.unit) / PAIR_COUNT : ZERO;
    }
}

// Sets the stages that lead down to the true epsilon. Returns the greatest magnitude of a finite
// cost, in the unit of the offsets.
FUNCTION real plan_stages(CONTEXT) {
    real least = REAL_MAX, greatest = -REAL_MAX;
    EACH_POINT(i, ROWS) {
        least = fmin(least, ROW(LEAST)[i]), greatest = fmax(greatest, ROW(GREATEST)[i]);
    }
    least = in_units(c, over_block(c, MINIMUM, least));
    greatest = in_units(c, over_block(c, MAXIMUM, greatest));
    real spread = (greatest - least) / c.epsilon;
    c.stages = 0;
    if (spread > DIRECT_SPAN) {
        real span = log(fmin(spread / FIRST_SPAN, MAX_FIRST_STAGE));
        real count = ceil(span / log(STAGE_RATIO));
        c.stages = uint(count), c.stage_step = span / count;
    }
    return fmax(greatest, -least);
}

// The shift for a point's minimum from the last MINIMA sweep.
FUNCTION real compute_shift(CONTEXT, uint side, uint i) {
    real minimum = side == ROWS ? ROW(MEAN)[i] : column_minimum(c, i);
    if (!is_finite(minimum) || (!is_exact(c, side) && weights(c, side)[i] > 0)) return ZERO;
    real quanta = fabs(minimum) * c.unit / SHIFT_QUANTUM;
    if (!(quanta < 1 / REAL_EPSILON)) return minimum;
    return floor(quanta) * (minimum < 0 ? -SHIFT_QUANTUM : SHIFT_QUANTUM) / c.unit;
}

// A shift's term of the lower bound. Within rounding, the smaller shifts are preferred.
FUNCTION real bound_term(real share, real shift) {
    return share * shift - share * (NOISE * REAL_EPSILON) * fabs(shift);
}

// BASE holds each side's shifts if that side is reduced first, and the last sweep has the minima
// for the other order. Keeps the order with the greater lower bound on the transport cost.
FUNCTION void choose_shifts(CONTEXT) {
    real rows_first = 0, columns_first = 0;
    for (uint side = ROWS; side <= COLUMNS; ++side) {
        EACH_POINT(i, side) {
            real share = weights(c, side)[i] / total(c, side) / 4;
            OF(FACTOR)[i] = compute_shift(c, side, i);
            rows_first += bound_term(share, OF(side == ROWS ? BASE : FACTOR)[i]);
            columns_first += bound_term(share, OF(side == ROWS ? FACTOR : BASE)[i]);
        }
    }
    rows_first = over_block(c, SUM, rows_first), columns_first = over_block(c, SUM, columns_first);
    uint side = rows_first >= columns_first ? COLUMNS : ROWS;
    EACH_POINT(i, side) OF(BASE)[i] = OF(FACTOR)[i];
    c.shifted = 1;
}
