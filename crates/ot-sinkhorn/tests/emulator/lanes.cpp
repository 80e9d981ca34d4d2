// A GPU on the CPU, with a thread for each lane. It reads launches from standard input, and answers
// each with its output buffers.
//
// Every buffer is an allocation of its exact size, for AddressSanitizer. Two blocks run at a time, so
// that ThreadSanitizer also sees races between blocks.

#include "lanes.h"

#include <unistd.h>

#include <barrier>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <thread>
#include <vector>

// Hides a stretch of code from ThreadSanitizer: its accesses, and the order that it imposes.
#ifdef __SANITIZE_THREAD__
#define ANNOTATE(name) name(__FILE__, __LINE__)
extern "C" void AnnotateIgnoreSyncBegin(const char *, int), AnnotateIgnoreSyncEnd(const char *, int),
    AnnotateIgnoreReadsBegin(const char *, int), AnnotateIgnoreReadsEnd(const char *, int);
#define HIDE(edge) ANNOTATE(AnnotateIgnoreSync##edge), ANNOTATE(AnnotateIgnoreReads##edge)
#else
#define HIDE(edge)
#endif

namespace emulator {
namespace {

// Lanes that wait at different barriers would hang.
constexpr unsigned SECONDS_PER_LAUNCH = 300;
constexpr size_t BUFFER_COUNT = 10, FIRST_OUTPUT = 6, BLOCKS_AT_ONCE = 2;

struct Header {
    uint64_t entry, blocks, lanes, warp_size, shared_bytes, bytes[BUFFER_COUNT];
};

struct Block {
    explicit Block(const Header &launch)
        : all(launch.lanes), finished(launch.lanes), shared(launch.shared_bytes),
          values(2 * launch.lanes) {
        for (size_t k = 0; k < launch.lanes; k += launch.warp_size) warps.emplace_back(launch.warp_size);
    }
    std::barrier<> all, finished;
    std::deque<std::barrier<>> warps;
    std::vector<unsigned char> shared;
    std::vector<double> values;
};

__thread Block *block;
__thread unsigned exchanges;

void run_lane(const Header &launch, Block &own, unsigned first, unsigned index, void *const *buffers) {
    block = &own;
    for (unsigned number = first; number < launch.blocks; number += BLOCKS_AT_ONCE) {
        // Shared memory starts as NaN, which shows any read before a write.
        if (index == 0) own.shared.assign(own.shared.size(), 0xff);
        own.all.arrive_and_wait();
        lane = {number, index, unsigned(launch.warp_size), own.shared.data()};
        run(launch.entry, buffers);
        own.finished.arrive_and_wait();
    }
}

} // namespace

__thread Lane lane;

void barrier() { block->all.arrive_and_wait(); }

double exchange(double value, unsigned distance) {
    if (distance >= lane.warp_size) __builtin_trap();
    HIDE(Begin);
    double *values = block->values.data() + exchanges++ % 2;
    values[2 * lane.index] = value;
    block->warps[lane.index / lane.warp_size].arrive_and_wait();
    value = values[2 * (lane.index ^ distance)];
    HIDE(End);
    return value;
}

} // namespace emulator

int main() {
    using namespace emulator;
    for (Header launch; fread(&launch, sizeof launch, 1, stdin) == 1;) {
        std::vector<char> memory[BUFFER_COUNT];
        void *buffers[BUFFER_COUNT] = {};
        for (size_t k = 0; k < BUFFER_COUNT; ++k) {
            if (launch.bytes[k] == 0) continue;
            memory[k] = std::vector<char>(launch.bytes[k]);
            buffers[k] = memory[k].data();
            if (fread(buffers[k], launch.bytes[k], 1, stdin) != 1) return 1;
        }
        alarm(SECONDS_PER_LAUNCH);
        {
            std::deque<Block> blocks;
            std::vector<std::jthread> threads;
            for (unsigned first = 0; first < BLOCKS_AT_ONCE && first < launch.blocks; ++first) {
                Block &own = blocks.emplace_back(launch);
                for (unsigned index = 0; index < launch.lanes; ++index) {
                    threads.emplace_back(run_lane, std::cref(launch), std::ref(own), first, index, buffers);
                }
            }
        }
        alarm(0);
        for (size_t k = FIRST_OUTPUT; k < BUFFER_COUNT; ++k) {
            if (launch.bytes[k] != 0) fwrite(buffers[k], launch.bytes[k], 1, stdout);
        }
        fflush(stdout);
    }
}
