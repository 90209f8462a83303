// Several operations with one doorbell: a Batch, and a put with its signal.
#include <belfry/batch.hpp>

#include "tests/conformance/callers.hpp"
#include "tests/conformance/observers.hpp"

namespace belfry::test::batch_test {
namespace {

using Word = std::uint64_t;
constexpr std::size_t count = 100;

struct Words {
  Word source[count];
  Word by_put[count];
  Word by_inline[3];
  Word by_staging[count];
  Word by_get[count];
  std::uint16_t narrow;
  std::int32_t narrow_sum;
  Word sum;
  Word signal;
};

struct PostEachKind {
  Words* at;
  const Word* unregistered;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int next = next_pe(context.thread());
    const int previous = previous_pe(context.thread());
    Batch<8> batch;
    batch.put_nbi(at->by_put, at->source, count).put_nbi(at->by_inline, at->source, 3);
    batch.put_nbi(at->by_staging, unregistered, count).put_nbi(at->by_put, at->source, 0);
    batch.get_nbi(at->by_get, at->source, count).p(&at->narrow, 0xabcd);
    batch.atomic_add(&at->narrow_sum, -3).atomic_add(&at->sum, 7);
    post_signal(context, batch, &at->signal, 5, SignalOp::add, next);

    context.wait_until(&at->signal, Cmp::ge, 5);
    EXPECT(has_pattern(at->by_put, count, previous) && has_pattern(at->by_inline, 3, previous));
    EXPECT(has_pattern(at->by_staging, count, previous));
    EXPECT(at->narrow == 0xabcd && at->narrow_sum == -3 && at->sum == 7);
    context.barrier();
    EXPECT(has_pattern(at->by_get, count, next));

    batch.clear();
    post(context, batch, next);
    post(context, batch.atomic_add(&at->sum, 1), next);
    post(context, batch, next);
    context.barrier();
    EXPECT_EQ(at->sum, 9);
  }
};

TEST_CASE("a batch makes each of its operations, and its signal vouches for the puts and atomics") {
  for_each_caller({.most_pes = 3}, [](Runtime& runtime, Caller caller) {
    const Array<Words> at(runtime);
    const Array<Word> unregistered(runtime, count, Memory::pinned);
    fill_pattern(at->source, count, runtime.my_pe());
    fill_pattern(unregistered.get(), count, runtime.my_pe());
    runtime.context().barrier();
    run_as(runtime, caller, PostEachKind{at.get(), unregistered.get()});
    check_verdict(runtime);
  });
}

struct Row {
  Word data[20];
  Word value;
  Word signal;
};

/// Lanes differ in how much they post.
__global__ void post_rows(Context context, Row* rows, const Word* source, bool batched) {
  Row& row = rows[threadIdx.x];
  const std::size_t words = threadIdx.x % 2 == 0 ? 20 : 8;
  if (batched) {
    Batch<2> batch;
    batch.put_nbi(row.data, source, words);
    if (threadIdx.x % 3 != 0) batch.p(&row.value, 1);
    post_signal(context, batch, &row.signal, 1, SignalOp::set, next_pe(context));
  } else {
    context.put_signal_nbi(row.data, source, words, &row.signal, 1, SignalOp::set,
                           next_pe(context));
  }
}

TEST_CASE("a batch, and a put with its signal, each take one reservation and one doorbell") {
  const std::vector<Job> jobs{{.stats = true}, {.fabric = Fabric::dc_full, .stats = true}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster& cluster, const Job&) {
    for (const bool batched : {false, true}) {
      const Array<Row> rows(runtime);
      const Array<Word> source(runtime, 20);
      runtime.reset_stats();
      const std::uint64_t completions = cluster.marks(runtime.my_pe()).completions;
      run_kernel(runtime, post_rows, {1, 1}, runtime.context(), rows.get(), source.get(), batched);
      const PeerStats sent = runtime.stats().peers.at(next_pe(runtime.context()));
      CHECK(sent.wqes == 2);
      CHECK(sent.doorbells == 1);
      detail::await_kernel_posts(runtime.context().state());
      // Each reservation has one CQE.
      CHECK(cluster.marks(runtime.my_pe()).completions - completions == 1);
    }
  });
}

TEST_CASE("the lanes of a wave post batches of different sizes together") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    const unsigned threads = wave_width() + 3;
    const Array<Row> rows(runtime, threads);
    const Array<Word> source(runtime, 20);
    fill_pattern(source.get(), 20, runtime.my_pe());
    run_kernel(runtime, post_rows, {1, threads}, runtime.context(), rows.get(), source.get(), true);
    runtime.context().barrier();
    unsigned right = 0;
    for (unsigned i = 0; i < threads; ++i) {
      const Row& row = rows[i];
      right += has_pattern(row.data, i % 2 == 0 ? 20 : 8, previous_pe(runtime.context())) &&
                       (i % 2 == 0 || row.data[8] == 0) && row.value == (i % 3 != 0 ? 1 : 0) &&
                       row.signal == 1
                   ? 1
                   : 0;
    }
    CHECK(right == threads);
  });
}

TEST_CASE("posting a batch that was given too many operations ends the job") {
  check_each_fails({Job{}}, {"2 operations were added to a Batch<1>"}, [](Runtime& runtime) {
    auto* word = runtime.allocate<Word>(1);
    post(runtime.context(), Batch<1>().p(word, 1).p(word, 2), 0);
  });
}

}  // namespace
}  // namespace belfry::test::batch_test
