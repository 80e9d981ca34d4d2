// What the emulator gives a dialect, and takes from it.

#include <stddef.h>

namespace emulator {

struct Lane {
    unsigned block, index, warp_size;
    void *shared;
};

extern __thread Lane lane;

// Waits for the whole block, and orders its memory.
void barrier();

// The value of the lane whose index differs by `distance`. It waits for the warp, but orders no memory.
double exchange(double value, unsigned distance);

// Runs one lane of kernel number `entry`, on its parameters, five inputs and four outputs.
void run(size_t entry, void *const *buffers);

} // namespace emulator

#define BUFFERS(b)                                                                               \
    *(Params *)b[0], (const real *)b[1], (const real *)b[2], (const real *)b[3], (const real *)b[4], \
        (const real *)b[5], (real *)b[6], (real *)b[7], (real *)b[8], (real *)b[9]
