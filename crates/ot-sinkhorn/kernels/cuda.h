// The prelude for CUDA.

typedef unsigned int uint;

#define FUNCTION static __device__ __forceinline__
#define THREAD
#define SHARED
#define GLOBAL
#define UNROLL _Pragma("unroll (IN_FLIGHT)")
#define BARRIER() __syncthreads()
#define EXCHANGE(value, distance) __shfl_xor_sync(0xffffffffu, value, int(distance))

#define ENTRY(name)                                                                          \
    extern "C" __global__ void __launch_bounds__(MAX_LANES, 1)                               \
        name(const Params params, const real *in0, const real *in1, const real *in2,         \
             const real *in3, const real *in4, real *out0, real *out1, real *out2,           \
             real *out3) {                                                                   \
        extern __shared__ real shared_memory[];                                              \
        RUN(name, shared_memory, blockIdx.x, threadIdx.x)                                    \
    }
