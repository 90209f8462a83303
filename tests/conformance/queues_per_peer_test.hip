// Several queues to each peer. The covering jobs have some too, so other cases run on them.
#include <set>

#include "tests/conformance/observers.hpp"

namespace belfry::test::queues_per_peer_test {
namespace {

using Word = std::uint64_t;
constexpr unsigned queues = 4;

__global__ void put_from_each_wave(Context context, Word* words, std::uint32_t* qpns) {
  if (hal::lane_id() != 0) return;
  const unsigned wave = blockIdx.x + hal::wave_in_block();
  context.p(words + wave, pattern(context.my_pe(), wave), next_pe(context));
  qpns[wave] = detail::queue_for(context.state(), next_pe(context)).pair.qpn;
}

TEST_CASE(
    "neighbouring waves and blocks post to different queues, each of which reaches the peer") {
  const std::vector<Job> jobs{{.pes = 3, .queues_per_peer = queues, .stats = true},
                              {.pes = 5, .fabric = Fabric::dc_compact, .queues_per_peer = queues}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster&, const Job& job) {
    for (const Shape shape : {Shape{queues, 1}, Shape{1, queues * wave_width()}}) {
      const Array<Word> words(runtime, queues);
      const Array<std::uint32_t> qpns(runtime, queues, Memory::pinned);
      runtime.reset_stats();
      run_kernel(runtime, put_from_each_wave, shape, runtime.context(), words.get(), qpns.get());
      if (job.stats)
        CHECK(runtime.stats().peers.at(next_pe(runtime.context())).doorbells == queues);
      runtime.context().barrier();
      CHECK(has_pattern(words.get(), queues, previous_pe(runtime.context())));
      CHECK(std::set(qpns.get(), qpns.get() + queues).size() == queues);
    }
  });
}

__global__ void order_another_wave(Context context, Word* word, Progress* progress, bool quiets) {
  if (threadIdx.x == hal::wave_size()) context.p(word, 1, next_pe(context));
  __syncthreads();
  if (threadIdx.x != 0) return;
  reach(progress, Stage::posted);
  quiets ? context.quiet(next_pe(context)) : context.fence(next_pe(context));
  reach(progress, Stage::finished);
}

TEST_CASE("a fence or a quiet for one PE waits for another wave's queue, even with queue order" *
          concurrent()) {
  for_each_cluster({{.queues_per_peer = 2, .queue_order = true}},
                   [](Runtime& runtime, Cluster& cluster, const Job&) {
                     const Array<Word> word(runtime);
                     for (const bool quiets : {false, true}) {
                       check_waits_for_nic(runtime, cluster, [&](Progress* progress) {
                         run_kernel(runtime, order_another_wave, {1, 2 * wave_width()},
                                    runtime.context(), word.get(), progress, quiets);
                       });
                     }
                   });
}

}  // namespace
}  // namespace belfry::test::queues_per_peer_test
