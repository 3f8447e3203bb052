// Runs a grid on one CPU thread. Each CUDA thread has a stack of its own, and runs alone until it must wait for
// others. Volta and later cards may choose that order, so code that needs a warp in lockstep goes wrong here.
#include <algorithm>
#include <cstdlib>

#include "card.h"

extern "C" {
Thread sim_thread;

// Keeps this stack's pointer in `from`, and goes on from the stack `to`. swapcontext would do, but makes a system
// call each time.
void switch_stack(void **from, void *to);
}
asm(R"(
    .text
    .type switch_stack, @function
switch_stack:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
)");

enum State { READY, AT_WARP, AT_BLOCK, DONE };
enum { STACK_SIZE = (128 << 10) + 320, SAVED_REGISTERS = 6 };  // an odd size spreads the stacks over the CPU's cache

struct Fiber {
    void *stack;
    State state;
    u32 tid[3], mask, value;
    Exchange met;
};

static Fiber fibers[1024], *running;
static void *scheduler;
static Entry entry;
static void **parameters;
static bool trapped;

static void wait(State state) {
    running->state = state;
    switch_stack(&running->stack, scheduler);
}

static void fiber_main() {
    entry(parameters);
    wait(DONE);
}

static const Exchange &sync_warp(u32 mask, u32 value) {
    running->mask = mask;
    running->value = value;
    wait(AT_WARP);
    return running->met;
}

// Lets go each group of a warp's lanes that has met: every lane of its mask has either come or ended.
static bool release_warp(Fiber *lanes, u32 count) {
    bool released = false;
    for (u32 first = 0; first < count; first++) {
        if (lanes[first].state != AT_WARP) continue;
        u32 mask = lanes[first].mask, ended = count < 32 ? ~0u << count : 0;
        Exchange met;
        memset(&met, 0xff, sizeof met);
        met.present = 0;
        for (u32 lane = 0; lane < count; lane++) {
            if (lanes[lane].state == DONE) ended |= 1u << lane;
            if (lanes[lane].state != AT_WARP || lanes[lane].mask != mask) continue;
            met.present |= 1u << lane;
            met.values[lane] = lanes[lane].value;
        }
        if (mask & ~(met.present | ended)) continue;
        for (u32 lane = 0; lane < count; lane++)
            if (met.present >> lane & 1) lanes[lane].met = met, lanes[lane].state = READY;
        released = true;
    }
    return released;
}

// Makes ready the threads whose wait is over. Returns false once all have ended.
static bool release(u32 count) {
    auto in = [count](State state) {
        return std::any_of(fibers, fibers + count, [state](Fiber &fiber) { return fiber.state == state; });
    };
    if (in(AT_WARP)) {
        bool released = false;
        for (u32 first = 0; first < count; first += 32) released |= release_warp(fibers + first, std::min(32u, count - first));
        if (!released) stop("a warp that waits for a thread which never comes");
        return true;
    }
    if (!in(AT_BLOCK)) return false;
    for (u32 t = 0; t < count; t++)
        if (fibers[t].state == AT_BLOCK) fibers[t].state = READY;
    return true;
}

static void run_block(u32 count) {
    static char *stacks = (char *)aligned_alloc(64, 1024ul * STACK_SIZE);
    for (u32 t = 0; t < count; t++) {
        void **top = (void **)(stacks + (t + 1ul) * STACK_SIZE) - 2;  // as the ABI aligns a function's entry
        *top = (void *)fiber_main;
        fibers[t].stack = top - SAVED_REGISTERS;
        fibers[t].state = READY;
    }
    do {
        for (u32 t = 0; t < count && !trapped; t++) {
            if (fibers[t].state != READY) continue;
            running = &fibers[t];
            memcpy(sim_thread.tid, running->tid, sizeof running->tid);
            sim_thread.lane = t % 32;
            switch_stack(&scheduler, running->stack);
        }
    } while (!trapped && release(count));
}

bool run_grid(Entry kernel, Dim grid, Dim block, void **arguments) {
    alignas(256) static char shared[4 * SHARED_LIMIT];
    memset(shared, 0xff, 2 * SHARED_LIMIT);
    auto sync_block = [] { wait(AT_BLOCK); };
    auto trap = [] { trapped = true, wait(DONE); };
    sim_thread = {{}, {block.x, block.y, block.z}, {}, {grid.x, grid.y, grid.z}, 0, shared, sync_block, sync_warp, trap};
    entry = kernel, parameters = arguments, trapped = false;
    u32 count = block.x * block.y * block.z, *id = sim_thread.ctaid;
    for (u32 t = 0; t < count; t++) {
        u32 *tid = fibers[t].tid;
        tid[0] = t % block.x, tid[1] = t / block.x % block.y, tid[2] = t / block.x / block.y;
    }
    for (id[2] = 0; id[2] < grid.z; id[2]++)
        for (id[1] = 0; id[1] < grid.y; id[1]++)
            for (id[0] = 0; id[0] < grid.x; id[0]++) run_block(count);
    return !trapped;
}
