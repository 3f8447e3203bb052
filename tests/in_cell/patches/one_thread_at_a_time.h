// Runs one block of a CUDA kernel on the CPU. Each thread runs alone until it must wait for others,
// which is an order that Volta and later cards are allowed to choose.
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
using std::abs;
using std::max;

const int warpSize = 32;
struct Index { unsigned x, y, z; };
static Index threadIdx, blockIdx, blockDim = {1, 1, 1}, gridDim = {1, 1, 1};

enum State { READY, AT_BARRIER, AT_BALLOT, DONE };
struct Thread { ucontext_t context; State state; unsigned votes; std::vector<char> stack; };
static std::vector<Thread> threads;
static ucontext_t scheduler;
static std::function<void()> kernel;

static void stop(State state) {
  threads[threadIdx.x].state = state;
  swapcontext(&threads[threadIdx.x].context, &scheduler);
}

static void __syncthreads() { stop(AT_BARRIER); }

static unsigned __ballot_sync(unsigned, bool vote) {
  threads[threadIdx.x].votes = vote;
  stop(AT_BALLOT);
  return threads[threadIdx.x].votes;
}

static bool count_votes(Thread *warp) {
  unsigned votes = 0;
  for (int lane = 0; lane < warpSize; lane++) {
    if (warp[lane].state != AT_BALLOT) return false;
    votes |= warp[lane].votes << lane;
  }
  for (int lane = 0; lane < warpSize; lane++) warp[lane].votes = votes, warp[lane].state = READY;
  return true;
}

// Exits with an error unless all threads reach each barrier, and all of a warp each ballot.
static void launch(unsigned count, std::function<void()> body) {
  kernel = body;
  blockDim.x = count;
  threads.assign(count, Thread());
  for (Thread &thread : threads) {
    thread.stack.resize(1 << 15);
    getcontext(&thread.context);
    thread.context.uc_stack.ss_sp = thread.stack.data();
    thread.context.uc_stack.ss_size = thread.stack.size();
    makecontext(&thread.context, [] { kernel(), stop(DONE); }, 0);
  }
  auto all = [](State state) {
    return std::all_of(threads.begin(), threads.end(), [=](Thread &t) { return t.state == state; });
  };
  while (!all(DONE)) {
    if (all(AT_BARRIER))
      for (Thread &thread : threads) thread.state = READY;
    bool moved = false;
    for (threadIdx.x = 0; threadIdx.x < count; threadIdx.x++) {
      if (threads[threadIdx.x].state != READY) continue;
      moved = true;
      swapcontext(&scheduler, &threads[threadIdx.x].context);
      unsigned first = threadIdx.x - threadIdx.x % warpSize;
      if (first + warpSize <= count && count_votes(&threads[first])) threadIdx.x = first - 1;
    }
    if (!moved) fputs("threads wait for others that will never come\n", stderr), exit(1);
  }
}
