// Relaxed marginals, and the values of a solved problem.
//
// The iteration runs on a plan of mass 1. Offsets can be far larger than what they decide, so a
// relaxed side measures them from an origin among its own.

// A side's masses were divided by `total * exp(log_share - origin / softness)`.
struct Scale {
    real origin;
    real log_share;
};

// An exact side acts as one too stiff to matter.
FUNCTION real softness(CONTEXT, uint side) {
    return is_exact(c, side) ? LARGEST : rho(c, side) + c.epsilon;
}

// A point's soft minimum over its pairs, up to a constant of its side.
FUNCTION real soft_minimum(CONTEXT, uint side, uint i, real origin) {
    return (OF(HIGH)[i] - origin) + OF(LOW)[i] - c.epsilon * log(at_least(OF(SUMS)[i], TINY));
}

// A point's share of the weights: zero if nothing reaches it.
FUNCTION real live_share(CONTEXT, uint side, uint i) {
    return OF(REFERENCE)[i] > 0 ? weights(c, side)[i] / total(c, side) : ZERO;
}

// Sets a relaxed side's masses to their optimum for the present sums.
FUNCTION Scale relax(CONTEXT, uint side) {
    real origin = REAL_MAX, top = -REAL_MAX, sum = 0;
    EACH_POINT(i, side) if (live_share(c, side, i) > 0) origin = fmin(origin, OF(HIGH)[i]);
    origin = over_block(c, MINIMUM, origin);
    EACH_POINT(i, side) {
        real share = live_share(c, side, i);
        OF(MASS)[i] = -soft_minimum(c, side, i, origin) / softness(c, side);
        if (share > 0) top = fmax(top, OF(MASS)[i] + log(share));
    }
    top = over_block(c, MAXIMUM, top);
    EACH_POINT(i, side) {
        // In two factors, as the gain of a tiny share can be out of range.
        real share = live_share(c, side, i), root = exp((OF(MASS)[i] - top) / 2);
        OF(MASS)[i] = share > 0 ? share * root * root : ZERO;
        sum += OF(MASS)[i];
    }
    sum = over_block(c, SUM, sum);
    EACH_POINT(i, side) OF(MASS)[i] /= sum;
    Scale scale = {origin, top + log(sum)};
    return scale;
}

// A stiff marginal multiplies `log_share` by its rho, so near zero that must be right to the last digit.
FUNCTION Scale final_scale(CONTEXT, uint side) {
    Scale scale = {0, 0};
    if (is_exact(c, side)) return scale;
    scale = relax(c, side);
    real gain = 0;
    EACH_POINT(i, side) {
        real exponent = -soft_minimum(c, side, i, scale.origin) / softness(c, side);
        real change = OF(REFERENCE)[i] > 0 ? exp_minus_one(exponent) : -ONE;
        gain += masked(weights(c, side)[i] / total(c, side), change);
    }
    gain = over_block(c, SUM, gain);
    if (fabs(gain) < real(0.25f)) scale.log_share = log_one_plus(gain);
    return scale;
}

// A side's terms of the objective.
struct Terms {
    real objective; // of the shifted costs, in the unit of the offsets
    real reduced;   // the same without the offsets of an exact marginal
    real shift;     // what the shifts add, in the unit of the costs
};

// Saves a side with its duals, whose soft minima lack `level`, and sets the factors that write a
// plan of mass `mass`.
FUNCTION Terms save_side(CONTEXT, uint side, real origin, real level, real mass) {
    GLOBAL real *state = new_state(c);
    real strength = is_exact(c, side) ? ZERO : rho(c, side);
    Terms terms = {0, 0, 0};
    EACH_POINT(i, side) {
        real weight = weights(c, side)[i], soft = soft_minimum(c, side, i, origin) + level;
        real potential = soft, kept = 1, worth = soft, term = masked(weight, soft), shift = 0;
        real reduced = weight * (level - c.epsilon * log(at_least(OF(SUMS)[i], TINY)));
        if (!(OF(REFERENCE)[i] > 0)) {
            potential = 0, kept = 0, worth = strength, reduced = term = weight * worth;
        } else if (is_exact(c, side)) {
            shift = OF(BASE)[i];
        } else {
            soft += in_units(c, OF(BASE)[i]);
            real log_kept = -soft / softness(c, side);
            potential = tau(c, side) * soft, kept = exp(log_kept);
            worth = masked(strength, -exp_minus_one(log_kept));
            // The second form stays in range for a tiny weight.
            reduced = term = log_kept < 1 ? weight * worth : strength * (weight - mass * OF(MASS)[i]);
        }
        terms.objective += term, terms.reduced += reduced, terms.shift += weight * shift;
        for (uint which = 0; which < STATE_POTENTIAL; ++which) {
            state[saved_at(c, side, which) + i] = OF(which)[i];
        }
        state[saved_at(c, side, STATE_POTENTIAL) + i] = potential / c.unit + shift;
        state[saved_at(c, side, STATE_KEPT) + i] = kept;
        state[saved_at(c, side, STATE_WORTH) + i] = worth / c.unit + shift;
        OF(FACTOR)[i] = OF(MASS)[i] / at_least(OF(SUMS)[i], TINY) * (side == ROWS ? mass : ONE);
    }
    return terms;
}

// The state of a problem without mass is all zeros.
FUNCTION void clear_state(CONTEXT) {
    for (size_t k = c.lane; k < STATE_SIZE; k += c.lanes) new_state(c)[k] = 0;
}

// Saves all of the solved state but the plan's part of the transport cost. The plan's true mass and the level of each
// side's potentials follow from the two scales in closed form.
FUNCTION void save_solution(CONTEXT) {
    Scale rows = final_scale(c, ROWS), columns = final_scale(c, COLUMNS);
    real a = c.row_total, b = is_balanced(c) ? c.row_total : c.column_total;
    real p = log(a) + rows.log_share, q = log(b) + columns.log_share;
    real mass = a, row_level = 0, column_level = -c.epsilon * p;
    if (!is_balanced(c)) {
        real both = softness(c, ROWS) + softness(c, COLUMNS) - c.epsilon;
        real row_part = softness(c, ROWS) / both, column_part = softness(c, COLUMNS) / both;
        real origin = rows.origin + columns.origin;
        real surplus = log(a / b) + (rows.log_share - columns.log_share);
        real shift = row_part * softness(c, COLUMNS) * surplus;
        row_level = shift + row_part * (origin - c.epsilon * p);
        column_level = column_part * (origin - c.epsilon * q) - shift;
        if (is_exact(c, COLUMNS)) {
            mass = b;
        } else if (!is_exact(c, ROWS)) {
            mass = exp(row_part * p + column_part * q - origin / both);
        }
    }
    Terms row_terms = save_side(c, ROWS, rows.origin, row_level, mass);
    Terms column_terms = save_side(c, COLUMNS, columns.origin, column_level, mass);
    real ratio = b / c.column_total, constant_term = c.epsilon * (mass - a * b), reduced = 0, shift = 0;
    real objective = over_block(c, SUM, row_terms.objective + column_terms.objective * ratio);
    if (c.adaptive != 0) reduced = over_block(c, SUM, row_terms.reduced + column_terms.reduced * ratio);
    if (c.shifted != 0) shift = over_block(c, SUM, row_terms.shift + column_terms.shift * ratio);
    if (c.lane == 0) {
        GLOBAL real *header = new_state(c);
        header[HEADER_OBJECTIVE] = (objective - constant_term) / c.unit + shift;
        header[HEADER_REDUCED_OBJECTIVE] = reduced - constant_term;
        header[HEADER_TRANSPORT_COST] = shift, header[HEADER_SHIFTED] = real(c.shifted);
        header[HEADER_UNIT] = c.unit, header[HEADER_EPSILON] = c.epsilon, header[HEADER_MASS] = mass;
        header[HEADER_ROW_TOTAL] = a, header[HEADER_COLUMN_TOTAL] = b;
    }
}

// After the plan is written: saves the transport cost, and reports.
FUNCTION void finish_solution(CONTEXT) {
    real cost = 0;
    EACH_POINT(i, ROWS) cost += ROW(MEAN)[i];
    cost = over_block(c, SUM, cost);
    if (c.lane == 0) {
        GLOBAL real *header = new_state(c);
        header[HEADER_TRANSPORT_COST] += cost;
        // A relaxed plan can outgrow the number type when costs are negative.
        uint status = is_finite(header[HEADER_MASS]) ? STATUS_DONE : STATUS_OVERFLOWED;
        report(c, c.problem, status, c.error, real(c.passes), c.epsilon / c.unit);
    }
}
