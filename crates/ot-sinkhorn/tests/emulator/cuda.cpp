// As much of CUDA as the kernels use. SOURCE names their text, and KERNELS lists them.

#include <math.h>

#include "lanes.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(lanes, blocks)
#define __syncthreads emulator::barrier

// This makes `extern __shared__ real shared_memory[]` declare the pointer that `run` sets.
#define __shared__ __thread
#define shared_memory (*block_memory)

struct Index {
    unsigned x;
};
#define threadIdx (Index{emulator::lane.index})
#define blockIdx (Index{emulator::lane.block})

template <typename T> T __shfl_xor_sync(unsigned, T value, int distance) {
    return T(emulator::exchange(double(value), unsigned(distance)));
}

#include SOURCE

extern "C" {
__thread real (*block_memory)[];
}

void emulator::run(size_t entry, void *const *buffers) {
    static constexpr decltype(&FIRST_KERNEL) entries[] = {KERNELS};
    block_memory = (real(*)[])lane.shared;
    entries[entry](BUFFERS(buffers));
}
