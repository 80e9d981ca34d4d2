// What a lane knows. The host's definitions come before this: `real`, the policy, the layouts of
// the buffers, and PARAMS, the list of a launch's parameters.
//
// The kernels keep to what CUDA C++ and Metal share: C++14 without lambdas, inheritance or a
// standard library, and with an address space on every pointer and reference.

// Where a problem's vectors and its Gibbs kernel live.
#if PROGRAM == PROGRAM_TILED
#define VECTOR GLOBAL
#else
#define VECTOR SHARED
#endif
#if PROGRAM == PROGRAM_RESIDENT
#define MATRIX SHARED
#else
#define MATRIX GLOBAL
#endif

// How many loads a lane starts before it waits for the first.
enum { IN_FLIGHT = PROGRAM == PROGRAM_RESIDENT || sizeof(real) == 8 ? 4 : 8 };

// All that a problem's control flow remembers from one sweep of its matrix to the next. It is equal
// in all lanes, so they reach the same barriers.
#define PROGRESS(X)                                                                          \
    X(uint, job)          /* the sweep that is wanted */                                     \
    X(uint, stale)        /* whether that sweep must first build the kernel */               \
    X(uint, step)         /* where to go on after it */                                      \
    X(uint, then)         /* where to go on after an evaluation */                           \
    X(real, unit)         /* the power of two that brings the true epsilon near 1 */         \
    X(real, last_epsilon) /* the true epsilon, times `unit` as all potentials are */         \
    X(real, epsilon)      /* that of the present stage */                                    \
    X(real, row_total)                                                                       \
    X(real, column_total)                                                                    \
    X(uint, shifted)      /* whether BASE is subtracted from the costs */                    \
    X(uint, has_offsets)  /* whether the columns' offsets have been set */                   \
    X(real, stage_step)   /* the logarithm of the ratio between two stages */                \
    X(uint, stages)       /* those left before the last */                                   \
    X(uint, warming)      /* whether the warm start is being tried */                        \
    X(uint, passes)                                                                          \
    X(real, error)                                                                           \
    X(real, previous)                                                                        \
    X(real, best)                                                                            \
    X(uint, stalls)                                                                          \
    X(real, radius)       /* the bound on a Newton step; 0 while plain steps do well */      \
    X(real, slope)                                                                           \
    X(uint, attempt)                                                                         \
    X(real, norm)         /* the squared residual of conjugate gradients */                  \
    X(real, enough)       /* the norm at which they stop */                                  \
    X(uint, products)     /* the passes that they have left */                               \
    X(real, magnitude)    /* what a gradient's right-hand side was divided by */

// Aliases of fields that only the iteration uses otherwise. Separate fields would spill registers.
#define PROBE c.slope         // a survey measures the magnitudes below this
#define LEVEL c.previous      // the greatest magnitude below the previous probe
#define LEVEL_COUNT c.attempt
#define MEAN_COST c.norm
#define PAIR_COUNT c.enough
#define MASK_LIMIT c.best     // the probe that those two were measured with
#define SCALE_SLOPE c.radius  // the gradient to the magnitude of each cost in the mean

#define DECLARE(type, name) type name;

struct Params {
    PARAMS(DECLARE)
};

struct Context {
    PARAMS(DECLARE)
    PROGRESS(DECLARE)
    GLOBAL const real *in0;
    GLOBAL const real *in1;
    GLOBAL const real *in2;
    GLOBAL const real *in3;
    GLOBAL const real *in4;
    GLOBAL real *out0;
    GLOBAL real *out1;
    GLOBAL real *out2;
    GLOBAL real *out3;
    // SCRATCH_SIZE values for reductions, then the kernel's own.
    SHARED real *scratch;
    uint block;
    uint lane;
    uint lanes;
    // Which half of the scratch space the next reduction uses.
    uint flip;
    uint problem;
    VECTOR real *vectors;
    MATRIX real *gibbs;
};

#define CONTEXT THREAD Context &c

#define COPY(type, name) c.name = params.name;

// The body of an entry point.
#define RUN(name, memory, block_index, lane_index)                                           \
    Context c = {};                                                                          \
    PARAMS(COPY)                                                                             \
    c.in0 = in0, c.in1 = in1, c.in2 = in2, c.in3 = in3, c.in4 = in4;                         \
    c.out0 = out0, c.out1 = out1, c.out2 = out2, c.out3 = out3;                              \
    c.scratch = memory, c.block = block_index, c.lane = lane_index;                          \
    c.lanes = 1u << c.lane_bits;                                                             \
    run_##name(c);

// Writes record `index` of the reports.
FUNCTION void report(CONTEXT, uint index, uint status, real first, real second, real third) {
    if (c.lane == 0) {
        GLOBAL real *record = c.out1 + size_t(index) * RECORD_SIZE;
        record[0] = real(status), record[1] = first, record[2] = second, record[3] = third;
    }
}
