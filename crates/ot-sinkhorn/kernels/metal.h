// The prelude for Metal. The text needs fast math off: it tests for NaN and infinity, and its
// pairs of floats do not survive reassociation.

#include <metal_stdlib>

using metal::ceil;
using metal::exp;
using metal::exp2;
using metal::fabs;
using metal::floor;
using metal::fmax;
using metal::fmin;
using metal::ldexp;
using metal::log;
using metal::log2;
using metal::sqrt;

#define FUNCTION inline __attribute__((always_inline))
#define THREAD thread
#define SHARED threadgroup
#define GLOBAL device
#define UNROLL
#define BARRIER() \
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup | metal::mem_flags::mem_device)
#define EXCHANGE(value, distance) metal::simd_shuffle_xor(value, ushort(distance))

// Lanes are numbered by SIMD-group, as the specification leaves open which threads form one.
#define ENTRY(name)                                                                          \
    [[max_total_threads_per_threadgroup(MAX_LANES)]] kernel void name(                       \
        constant Params &params [[buffer(0)]], device const real *in0 [[buffer(1)]],         \
        device const real *in1 [[buffer(2)]], device const real *in2 [[buffer(3)]],          \
        device const real *in3 [[buffer(4)]], device const real *in4 [[buffer(5)]],          \
        device real *out0 [[buffer(6)]], device real *out1 [[buffer(7)]],                    \
        device real *out2 [[buffer(8)]], device real *out3 [[buffer(9)]],                    \
        threadgroup real *shared_memory [[threadgroup(0)]],                                  \
        uint group [[threadgroup_position_in_grid]],                                         \
        uint warp [[simdgroup_index_in_threadgroup]],                                        \
        uint place [[thread_index_in_simdgroup]]) {                                          \
        RUN(name, shared_memory, group, (warp << params.warp_bits) + place)                  \
    }
