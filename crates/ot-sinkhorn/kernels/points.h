// Costs between point clouds, and their gradients. Differences are taken before they are squared or
// summed, so nothing cancels however far the points are from the origin.
//
// A problem's points are numbered through both clouds, `x` first. Each has a scale: 1, or for the
// cosine what brings it to unit length, which is 0 for a zero vector.

FUNCTION GLOBAL const real *coordinates(CONTEXT, uint point) {
    if (point < c.n) return c.in0 + (size_t(c.problem) * c.n + point) * c.dim;
    return c.in1 + (size_t(c.problem) * c.m + (point - c.n)) * c.dim;
}

#define FIRST_POINT (size_t(c.problem) * (c.n + c.m))
#define SCALES (c.in2 + FIRST_POINT)

// A block for each tile of points writes their scales, and reports the first value that is not finite.
FUNCTION void run_inspect(CONTEXT) {
    c.problem = c.block / c.tiles;
    uint first = c.block % c.tiles * c.tile_rows, last = lesser(first + c.tile_rows, c.n + c.m);
    real faulty_point = REAL_MAX, faulty_axis = REAL_MAX;
    EACH_TEAM_ROW(i, first, last) {
        GLOBAL const real *point = coordinates(c, lesser(i, last - 1));
        real largest = 0, squares = 0, scale = 1;
        EACH_ENTRY(d, i < last, c.dim) {
            largest = fmax(largest, fabs(point[d]));
            if (!is_finite(point[d]) && faulty_point == REAL_MAX) {
                faulty_point = real(i), faulty_axis = real(d);
            }
        }
        if (c.metric == METRIC_COSINE) {
            largest = OVER_TEAM(MAXIMUM, largest);
            scale = largest < REAL_MIN ? ZERO : 1 / largest;
            EACH_ENTRY(d, i < last, c.dim) squares += (point[d] * scale) * (point[d] * scale);
            scale /= sqrt(at_least(OVER_TEAM(SUM, squares), TINY));
        }
        if (i < last && MEMBER == 0) c.out0[FIRST_POINT + i] = scale;
    }
    real point = over_block(c, MINIMUM, faulty_point);
    if (point == REAL_MAX) {
        report(c, c.block, STATUS_DONE, 0, 0, 0);
        return;
    }
    real axis = over_block(c, MINIMUM, faulty_point == point ? faulty_axis : REAL_MAX);
    report(c, c.block, STATUS_INVALID_POINT, point, axis, coordinates(c, uint(point))[uint(axis)]);
}

// A block for each square of the costs, with a lane for each entry. The square's points pass
// through shared memory, DEPTH coordinates at a time, in rows of odd length against bank conflicts.
FUNCTION void run_distances(CONTEXT) {
    uint edge = 1u << c.width_bits, across = (c.m + edge - 1) >> c.width_bits;
    uint tile = c.block % c.tiles, top = tile / across * edge, left = tile % across * edge;
    uint row = c.lane >> c.width_bits, column = c.lane & (edge - 1);
    c.problem = c.block / c.tiles;
    SHARED real *staged = c.scratch + SCRATCH_SIZE;
    real sum = 0;
    for (uint start = 0; start < c.dim; start += DEPTH) {
        uint depth = lesser(DEPTH, c.dim - start);
        for (uint slot = c.lane; slot < 2 * edge * DEPTH; slot += c.lanes) {
            uint k = slot / DEPTH, d = slot % DEPTH;
            uint point = k < edge ? lesser(top + k, c.n - 1) : c.n + lesser(left + k - edge, c.m - 1);
            if (d < depth) staged[k * (DEPTH + 1) + d] = coordinates(c, point)[start + d] * SCALES[point];
        }
        BARRIER();
        real piece = 0;
        UNROLL for (uint d = 0; d < depth; ++d) {
            real gap = staged[row * (DEPTH + 1) + d] - staged[(edge + column) * (DEPTH + 1) + d];
            piece += gap * gap;
        }
        sum += piece;
        BARRIER();
    }
    uint i = top + row, j = left + column;
    if (i >= c.n || j >= c.m) return;
    if (c.metric == METRIC_EUCLIDEAN) sum = sqrt(sum);
    if (c.metric == METRIC_COSINE) sum = SCALES[i] > 0 && SCALES[c.n + j] > 0 ? sum / 2 : ONE;
    c.out0[(size_t(c.problem) * c.n + i) * c.m + j] = sum;
}

// A block for each point sums its partners' pulls, given the costs and the gradient to them. Slices
// of lanes share the partners. The result holds all gradients to `x`, then all to `y`.
FUNCTION void run_pull_back(CONTEXT) {
    c.problem = c.block / (c.n + c.m);
    uint point = c.block % (c.n + c.m);
    bool in_x = point < c.n;
    uint partners = in_x ? c.m : c.n, first_partner = in_x ? c.n : 0;
    uint width = 1u << c.width_bits, slices = c.lanes >> c.width_bits;
    uint slice = c.lane >> c.width_bits;
    size_t place = in_x ? size_t(c.problem) * c.n + point
                        : size_t(c.batch) * c.n + size_t(c.problem) * c.m + (point - c.n);
    SHARED real *pulls = c.scratch + SCRATCH_SIZE;
    // The part of a pull that only changes the point's length, which the cosine ignores.
    SHARED real *radial = pulls + c.lanes;
    for (uint start = 0; start < c.dim; start += width) {
        uint axis = start + (c.lane & (width - 1)), d = lesser(axis, c.dim - 1);
        real own = coordinates(c, point)[d] * SCALES[point], sum = 0;
        for (uint base = 0; base < partners; base += c.lanes) {
            uint count = lesser(c.lanes, partners - base), other = base + c.lane;
            if (c.lane < count) {
                size_t entry = (size_t(c.problem) * c.n + (in_x ? point : other)) * c.m
                               + (in_x ? other : point - c.n);
                real cost = c.in3[entry], pull = c.in4[entry];
                if (c.metric == METRIC_EUCLIDEAN) pull = cost > 0 ? pull / cost : ZERO;
                pulls[c.lane] = c.metric == METRIC_SQUARED ? 2 * pull : pull;
                radial[c.lane] = c.metric == METRIC_COSINE ? cost : ZERO;
            }
            BARRIER();
            UNROLL for (uint k = slice; k < count; k += slices) {
                uint partner = first_partner + base + k;
                real gap = own - coordinates(c, partner)[d] * SCALES[partner];
                sum += pulls[k] * (gap - own * radial[k]);
            }
            BARRIER();
        }
        // With several slices, one round covers all axes, so no barrier need follow their sum.
        pulls[c.lane] = sum;
        BARRIER();
        if (slice == 0 && axis < c.dim) {
            for (uint k = 1; k < slices; ++k) sum += pulls[k * width + c.lane];
            c.out0[place * c.dim + axis] = sum * SCALES[point];
        }
    }
}

ENTRY(inspect)
ENTRY(distances)
ENTRY(pull_back)
