// The passes over a problem's matrix, each for the rows from `first` to `last`. Teams reduce along
// the rows; then, with those rows still in the cache, lanes add up the columns.

enum {
    NO_JOB,
    SURVEY,      // look at the costs
    MINIMA,      // each point's least cost, less its partners' shifts
    SCALE_ROWS,  // `u` for the present `v`, and the columns' sums
    SUM_ROWS,    // the two halves of that, for relaxed rows, which are normalised in between
    SUM_COLUMNS,
    MULTIPLY,    // the kernel's part of a product with the Hessian
    AVERAGE,     // the means of a loss's matrix
    DOT_COSTS,   // the inner product of the gradient and the costs
    WRITE,       // the plan, or the gradient to the costs
    CLEAR        // the same for a problem without mass
};

// What a survey leaves in the rows' vectors.
enum { LEAST = SUMS, GREATEST = SCALING, BULK = HIGH, PARTNERS = LOW, INVALID = MEAN };
enum { INCLUDED = FACTOR, PEAK = SHIFT };

#define RANGE CONTEXT, uint first, uint last
#define LEADS (i < last && MEMBER == 0)
// A team takes IN_FLIGHT entries at a time where it also stores, lest each load wait for a store.
#define EACH_BATCH(start) \
    for (uint start = i < last ? MEMBER : c.m; start < c.m; start += IN_FLIGHT * TEAM)
#define EACH_OF_BATCH(k) UNROLL for (uint k = 0; k < IN_FLIGHT; ++k)

// An entry of the matrix that a loss weighs the plan by.
FUNCTION real loss_entry(CONTEXT, uint i, uint j) {
    real entry = (c.task == TASK_PLAN ? c.in3 : c.in0)[c.problem * ENTRIES + (i * c.m + j)];
    return c.task == TASK_PLAN ? entry : subtract_shifts(c, entry, i, j);
}

FUNCTION void survey_rows(RANGE) {
    EACH_TEAM_ROW(i, first, last) {
        real least = REAL_MAX, greatest = -REAL_MAX, partners = 0, invalid = REAL_MAX;
        // `bulk` is a mean, as a sum could overflow.
        real share = 1 / real(c.m), bulk = 0, included = 0, peak = 0;
        EACH_ENTRY(j, i < last, c.m) {
            real cost = shifted_cost(c, i, j);
            bool counts = weights(c, COLUMNS)[j] > 0;
            if (is_finite(cost)) {
                least = fmin(least, cost), greatest = fmax(greatest, cost);
                if (counts) partners += 1;
            } else if (!(cost > 0)) {
                invalid = fmin(invalid, real(j));
            }
            if (counts && fabs(cost) < PROBE) {
                bulk += fabs(cost) * share, included += 1, peak = fmax(peak, fabs(cost));
            }
        }
        least = OVER_TEAM(MINIMUM, least), greatest = OVER_TEAM(MAXIMUM, greatest);
        partners = OVER_TEAM(SUM, partners), invalid = OVER_TEAM(MINIMUM, invalid);
        if (c.relative != 0) {
            bulk = OVER_TEAM(SUM, bulk), included = OVER_TEAM(SUM, included);
            peak = OVER_TEAM(MAXIMUM, peak);
        }
        if (LEADS) {
            ROW(LEAST)[i] = least, ROW(GREATEST)[i] = greatest, ROW(INVALID)[i] = invalid;
            ROW(BULK)[i] = bulk, ROW(PARTNERS)[i] = partners;
            ROW(INCLUDED)[i] = included, ROW(PEAK)[i] = peak;
        }
    }
}

FUNCTION void find_row_minima(RANGE) {
    EACH_TEAM_ROW(i, first, last) {
        real minimum = c.infinity;
        for (uint j = i < last ? MEMBER : c.m; j < c.m; j += TEAM) {
            real cost = COSTS[i * c.m + j] - COLUMN(BASE)[j];
            if (weights(c, COLUMNS)[j] > 0) minimum = fmin(minimum, cost);
        }
        minimum = OVER_TEAM(MINIMUM, minimum);
        if (LEADS) ROW(MEAN)[i] = minimum;
    }
}

// A cost less its column's offset: REAL_MAX if the pair is out of the problem.
FUNCTION Pair reduced_cost(CONTEXT, uint i, uint j) {
    real cost = shifted_cost(c, i, j);
    Pair reduced = add(-COLUMN(HIGH)[j], -COLUMN(LOW)[j], in_units(c, cost));
    if (!(COLUMN(REFERENCE)[j] > 0) || !is_finite(cost)) reduced.high = REAL_MAX, reduced.low = 0;
    return reduced;
}

// Builds the kernel, with the row offsets that make each row's largest entry 1. A lane later reads
// along the rows just what it writes here.
FUNCTION void build_rows(RANGE) {
    real scale = LOG2_OF_E / c.epsilon;
    EACH_TEAM_ROW(i, first, last) {
        Pair own = {REAL_MAX, 0};
        EACH_ENTRY(j, i < last, c.m) {
            Pair next = reduced_cost(c, i, j);
            if (next.high < own.high || (next.high == own.high && next.low < own.low)) own = next;
        }
        real high = OVER_TEAM(MINIMUM, own.high);
        real low = OVER_TEAM(MINIMUM, own.high == high ? own.low : REAL_MAX);
        if (high == REAL_MAX) high = 0;
        if (LEADS) ROW(HIGH)[i] = high, ROW(LOW)[i] = low;
        EACH_BATCH(start) {
            real entries[IN_FLIGHT];
            EACH_OF_BATCH(k) {
                Pair reduced = reduced_cost(c, i, lesser(start + k * TEAM, c.m - 1));
                real exponent = ((high - reduced.high) + (low - reduced.low)) * scale;
                entries[k] = exponent > LOG2_FLUSH ? exp2(exponent) : ZERO;
            }
            EACH_OF_BATCH(k) {
                if (start + k * TEAM < c.m) c.gibbs[i * c.stride + start + k * TEAM] = entries[k];
            }
        }
    }
}

FUNCTION void multiply_rows(RANGE) {
    VECTOR const real *x = COLUMN(c.job == MULTIPLY ? uint(FACTOR) : uint(SCALING));
    EACH_TEAM_ROW(i, first, last) {
        real sum = 0;
        EACH_ENTRY(j, i < last, c.m) sum += c.gibbs[i * c.stride + j] * x[j];
        sum = OVER_TEAM(SUM, sum);
        if (LEADS && c.job == MULTIPLY) {
            real mean = sum / at_least(ROW(SUMS)[i], TINY);
            ROW(SHIFT)[i] = mean, ROW(FACTOR)[i] = mean * ROW(SCALING)[i];
        } else if (LEADS) {
            real u = target(c, ROWS, i) / at_least(sum, TINY);
            ROW(SUMS)[i] = sum, ROW(SCALING)[i] = u, ROW(FACTOR)[i] = u;
        }
    }
}

FUNCTION void average_rows(RANGE) {
    EACH_TEAM_ROW(i, first, last) {
        real sum = 0, weighted = 0;
        EACH_ENTRY(j, i < last, c.m) {
            real entry = c.gibbs[i * c.stride + j], v = COLUMN(SCALING)[j];
            sum += entry * v, weighted += masked(entry, loss_entry(c, i, j)) * v;
        }
        sum = OVER_TEAM(SUM, sum), weighted = OVER_TEAM(SUM, weighted);
        if (LEADS) {
            real mean = weighted / at_least(sum, TINY);
            ROW(SUMS)[i] = sum, ROW(MEAN)[i] = mean, ROW(SHIFT)[i] = tau(c, ROWS) * mean;
        }
    }
}

// The kernel times both factors: an entry of the plan, or of a multiple of it.
FUNCTION real scaled_entry(CONTEXT, uint i, uint j) {
    return c.gibbs[i * c.stride + j] * ROW(FACTOR)[i] * COLUMN(FACTOR)[j];
}

// The gradient to a cost at a constant epsilon. An implicit one has the factor `α + direct + β - W`.
FUNCTION real gradient_entry(CONTEXT, uint i, uint j, real direct) {
    real entry = scaled_entry(c, i, j);
    if (!is_implicit(c)) return entry;
    return masked(entry, COLUMN(SOLUTION)[j] + (ROW(SHIFT)[i] + direct) - loss_entry(c, i, j));
}

// The gradient to a cost through an adaptive epsilon.
FUNCTION real scale_gradient_entry(CONTEXT, uint i, uint j) {
    real cost = COSTS[i * c.m + j];
    bool has_weight = fmin(weights(c, ROWS)[i], weights(c, COLUMNS)[j]) > 0;
    if (!(has_weight && cost != 0 && fabs(cost) < MASK_LIMIT)) return ZERO;
    return cost < 0 ? -SCALE_SLOPE : SCALE_SLOPE;
}

// Each row's inner product of the gradient and the costs less the exact marginals' offsets.
FUNCTION void dot_costs(RANGE) {
    EACH_TEAM_ROW(i, first, last) {
        real sum = 0;
        for (uint j = i < last ? MEMBER : c.m; j < c.m; j += TEAM) {
            Pair cost = {in_units(c, shifted_cost(c, i, j)), 0};
            if (is_exact(c, COLUMNS)) cost = reduced_cost(c, i, j);
            if (is_exact(c, ROWS)) cost.high -= ROW(HIGH)[i], cost.low -= ROW(LOW)[i];
            sum += masked(gradient_entry(c, i, j, ZERO), cost.high + cost.low);
        }
        sum = OVER_TEAM(SUM, sum);
        if (LEADS) ROW(MEAN)[i] = sum;
    }
}

// Writes the plan or the gradient, over the kernel unless that is in shared memory. A solve also
// gets each row's transport cost.
FUNCTION void write_rows(RANGE, bool solving) {
    // <P, C> also depends on C directly.
    real direct = c.task == TASK_TRANSPORT_COST ? c.epsilon / c.unit : ZERO;
    EACH_TEAM_ROW(i, first, last) {
        real cost = 0;
        EACH_BATCH(start) {
            real entries[IN_FLIGHT];
            EACH_OF_BATCH(k) {
                // Past the end of the row it takes an entry of its own again, and drops it.
                uint j = start + k * TEAM < c.m ? start + k * TEAM : start;
                entries[k] = solving ? scaled_entry(c, i, j) : gradient_entry(c, i, j, direct);
                real term = solving ? masked(entries[k], shifted_cost(c, i, j)) : ZERO;
                if (start + k * TEAM < c.m) cost += term;
                if (!solving && SCALE_SLOPE != 0) entries[k] += scale_gradient_entry(c, i, j);
            }
            EACH_OF_BATCH(k) {
                if (start + k * TEAM < c.m) RESULT[i * c.m + start + k * TEAM] = entries[k];
            }
        }
        if (solving) {
            cost = OVER_TEAM(SUM, cost);
            if (LEADS) ROW(MEAN)[i] = cost;
        }
    }
}

// The lanes form slices of `1 << width_bits` columns, which take the rows in turn.
FUNCTION void add_columns(RANGE, uint tile, uint job) {
    uint width = 1u << c.width_bits, slices = c.lanes >> c.width_bits;
    uint slice = c.lane >> c.width_bits;
    for (uint j = c.lane & (width - 1); j < c.m; j += width) {
        real sum = job == MINIMA ? c.infinity : ZERO;
        UNROLL for (uint i = first + slice; i < last; i += slices) {
            if (job == MINIMA) {
                real cost = COSTS[i * c.m + j] - ROW(BASE)[i];
                if (weights(c, ROWS)[i] > 0) sum = fmin(sum, cost);
            } else if (job == SURVEY) {
                real weight = weights(c, ROWS)[i];
                sum += is_finite(COSTS[i * c.m + j]) && weight > 0 ? ONE : ZERO;
            } else if (job == AVERAGE) {
                real excess = loss_entry(c, i, j) - ROW(SHIFT)[i];
                sum += masked(c.gibbs[i * c.stride + j], excess) * ROW(SCALING)[i];
            } else {
                sum += c.gibbs[i * c.stride + j] * ROW(FACTOR)[i];
            }
        }
        part(c, tile * slices + slice)[j] = sum;
    }
}

// Does the job that is wanted, on one tile of rows.
FUNCTION void sweep(CONTEXT, uint tile, bool solving) {
    uint first = tile * c.tile_rows, last = lesser(first + c.tile_rows, c.n);
    if (c.stale != 0) build_rows(c, first, last);
    if (solving && c.job == SURVEY) {
        survey_rows(c, first, last);
        add_columns(c, first, last, tile, SURVEY);
    } else if (solving && c.job == MINIMA) {
        find_row_minima(c, first, last);
        add_columns(c, first, last, tile, MINIMA);
    } else if (c.job == CLEAR) {
        for (uint k = first * c.m + c.lane; k < last * c.m; k += c.lanes) RESULT[k] = 0;
    } else if (!solving && c.job == DOT_COSTS) {
        // A team reads the row offsets that its leader may just have built.
        BARRIER();
        dot_costs(c, first, last);
    } else if (!solving && c.job == AVERAGE) {
        average_rows(c, first, last);
        BARRIER();
        add_columns(c, first, last, tile, AVERAGE);
    } else if (c.job == WRITE) {
        write_rows(c, first, last, solving);
    } else {
        if (c.job != SUM_COLUMNS) multiply_rows(c, first, last);
        BARRIER();
        if (c.job != SUM_ROWS) add_columns(c, first, last, tile, MULTIPLY);
    }
}
