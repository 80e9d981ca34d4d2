// The kernels in Metal's dialect. SOURCE names their text, and KERNELS lists them.

#include "lanes.h"

#include SOURCE

void emulator::run(size_t entry, void *const *buffers) {
    static constexpr decltype(&FIRST_KERNEL) entries[] = {KERNELS};
#ifdef __x86_64__
    // Metal may flush subnormal numbers to zero.
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
    entries[entry](BUFFERS(buffers), (real *)lane.shared, lane.block, lane.index / lane.warp_size,
                   lane.index % lane.warp_size);
}
