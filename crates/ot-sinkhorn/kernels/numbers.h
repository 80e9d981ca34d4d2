// Arithmetic that the two languages lack, and reductions over lanes.

#define ZERO real(0)
#define ONE real(1)

FUNCTION bool is_finite(real x) { return fabs(x) <= REAL_MAX; }

// `value`, but at least `least`, which is also what NaN becomes.
FUNCTION real at_least(real value, real least) { return value > least ? value : least; }

FUNCTION real within(real value, real bound) { return fmin(fmax(value, -bound), bound); }

FUNCTION uint lesser(uint a, uint b) { return a < b ? a : b; }

// `factor * value`, and zero where the factor is, even against an infinite cost.
FUNCTION real masked(real factor, real value) { return factor == 0 ? ZERO : factor * value; }

FUNCTION real exp_minus_one(real x) {
    if (!(fabs(x) < real(0.5f))) return exp(x) - 1;
    real series = 1;
    for (uint power = 2 * sizeof(real); power > 1; --power) series = 1 + series * x / real(power);
    return series * x;
}

FUNCTION real log_one_plus(real x) {
    real guess = log(1 + x);
    return guess - (exp_minus_one(guess) - x) / (1 + x);
}

// A number held as an unevaluated sum, with twice the digits. Metal has no doubles, and most
// NVIDIA cards only slow ones.
struct Pair {
    real high;
    real low;
};

FUNCTION Pair exact_sum(real a, real b) {
    real high = a + b;
    real taken = high - a;
    Pair sum = {high, (a - (high - taken)) + (b - taken)};
    return sum;
}

FUNCTION Pair add(real high, real low, real term) {
    Pair sum = exact_sum(high, term);
    return exact_sum(sum.high, sum.low + low);
}

enum { SUM, MINIMUM, MAXIMUM };

FUNCTION real combine(uint how, real a, real b) {
    return how == SUM ? a + b : how == MINIMUM ? fmin(a, b) : fmax(a, b);
}

// Reduces over each run of `1 << bits` lanes, which is at most a warp. The whole warp must call it.
FUNCTION real over_run(uint bits, uint how, real value) {
    for (uint distance = (1u << bits) >> 1; distance > 0; distance >>= 1) {
        value = combine(how, value, EXCHANGE(value, distance));
    }
    return value;
}

// Reduces over the block, in a fixed order. Every lane reads the same partial results, so all get
// the same bits. The halves of the scratch space alternate, which saves a second barrier.
FUNCTION real over_block(CONTEXT, uint how, real value) {
    SHARED real *slots = c.scratch + c.flip;
    c.flip ^= SCRATCH_SIZE / 2;
    value = over_run(c.warp_bits, how, value);
    if ((c.lane & ((1u << c.warp_bits) - 1)) == 0) slots[c.lane >> c.warp_bits] = value;
    BARRIER();
    value = slots[0];
    for (uint k = 1; k < c.lanes >> c.warp_bits; ++k) value = combine(how, value, slots[k]);
    return value;
}

// A team is a run of lanes that shares a row. All teams go round equally often, because they reduce
// together: one that is past the last row has no entries, and does not lead.
#define TEAM (1u << c.team_bits)
#define MEMBER (c.lane & (TEAM - 1))
#define EACH_TEAM_ROW(i, first, last)                                                        \
    for (uint top = first, i = first + (c.lane >> c.team_bits); top < last;                  \
         top += c.lanes >> c.team_bits, i += c.lanes >> c.team_bits)
#define EACH_ENTRY(j, live, count) UNROLL for (uint j = live ? MEMBER : count; j < count; j += TEAM)
#define OVER_TEAM(how, value) over_run(c.team_bits, how, value)
