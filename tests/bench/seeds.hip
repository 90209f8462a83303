// How many seeds a unit test can try in a second, with the default settings and the audit on.
#include <hip/hip_runtime.h>

#include <belfry/testing.hpp>

#include "tests/bench/suites.hpp"

namespace belfry::bench {
namespace {

using Word = std::uint64_t;
constexpr int pes = 4;
constexpr unsigned threads = 64;

struct Mailbox {
  Word words[threads];
  Word flag;
  unsigned right;
};

enum class Signals : std::uint8_t { one, each };

/// Each thread puts a word to the next PE, and checks the one from the previous PE.
__global__ void pass_on(Context context, Mailbox* box, Signals signals) {
  const int next = (context.my_pe() + 1) % pes;
  const auto word_of = [](int pe) { return Word{threads} * pe + threadIdx.x + 1; };
  const Word mine = word_of(context.my_pe());
  if (signals == Signals::each) {
    context.put_signal(box->words + threadIdx.x, &mine, 1, &box->flag, 1, SignalOp::add, next);
  } else {
    context.p(box->words + threadIdx.x, mine, next);
    __syncthreads();
    if (threadIdx.x == 0) {
      context.fence();
      context.p(&box->flag, threads, next);
    }
  }
  if (threadIdx.x == 0) context.wait_until(&box->flag, Cmp::eq, threads);
  __syncthreads();
  if (box->words[threadIdx.x] == word_of((context.my_pe() + pes - 1) % pes)) {
    atomicAdd(&box->right, 1U);
  }
}

void measure(Report& report, const char* name, Signals signals) {
  const unsigned seeds = report.rounds(500);
  const auto exchange = [&](Runtime& runtime) {
    auto* box = runtime.allocate<Mailbox>(1);
    pass_on<<<1, threads>>>(runtime.context(), box, signals);
    return hipDeviceSynchronize() == hipSuccess && box->right == threads;
  };
  const double seconds = median_of(report, [&] {
    return seconds_of([&] {
      const SeedSearch search = search_seeds(pes, seeds, exchange);
      require(!search.failing_seed, search.cause.c_str());
      require(search.seeds_run == seeds, "the search ran one seed only; unset BELFRY_SEED");
    });
  });
  report.add({name, seeds / seconds, "seeds/s", {{"PEs", pes}, {"threads", threads}}});
}

}  // namespace

void measure_seeds(Report& report) {
  if (!hal::gpu_calls().emulated) {
    report.begin("seeds", "left out, since a seed cannot schedule a real GPU");
    return;
  }
  report.begin("seeds", "CPU executor, in process, one core, start-up and audit included");
  measure(report, "a put for each thread, then one flag", Signals::one);
  measure(report, "a put with a signal for each thread", Signals::each);
}

}  // namespace belfry::bench
