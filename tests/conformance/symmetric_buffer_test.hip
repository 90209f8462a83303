// The program's own memory, registered as a symmetric object.
#include <vector>

#include <belfry/collectives.hpp>

#include "tests/conformance/callers.hpp"
#include "tests/conformance/observers.hpp"

namespace belfry::test::symmetric_buffer_test {
namespace {

using doctest::Contains;
using Word = std::uint64_t;

struct Box {
  Word data[100];
  Word lanes[64];
  Word signal;
  Word counter;
  Word everyone[Job::most_pes];
};

/// Pinned memory that starts a page, as a symmetric buffer's may on every PE.
class Page {
 public:
  explicit Page(Runtime& runtime) : memory_(runtime, 2 * page, Memory::pinned) {}

  [[nodiscard]] std::byte* get() const {
    return memory_.get() + (0 - reinterpret_cast<std::uintptr_t>(memory_.get())) % page;
  }
  [[nodiscard]] Box* box() const { return reinterpret_cast<Box*>(get()); }

 private:
  static constexpr std::size_t page = 65536;
  Array<std::byte> memory_;
};

struct UseEveryFamily {
  Box* box;
  Word* heap;  ///< A hundred words of pattern, and then a signal.

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    const int next = next_pe(context.thread());
    const int previous = previous_pe(context.thread());
    // To a neighbour the data goes by NIC, and this signal by the processor's atomic.
    context.put_signal_nbi(box->data, heap, 100, heap + 100, 1, SignalOp::add, next);
    context.wait_until(heap + 100, Cmp::eq, 1);
    EXPECT(has_pattern(box->data, 100, previous));
    context.atomic_add(&box->counter, 5, 0);
    context.signal(&box->signal, 7, SignalOp::set, next);
    EXPECT_EQ(context.wait_until(&box->signal, Cmp::ne, 0), 7);
    context.barrier();
    EXPECT_EQ(context.g(box->data + 99, next), pattern(context.my_pe(), 99));
    EXPECT_EQ(context.atomic_fetch(&box->counter, 0), 5 * context.n_pes());
    fcollect(context, Team::world(), box->everyone, heap, 1);
    EXPECT_EQ(box->everyone[previous], pattern(previous, 0));
    EXPECT_EQ(context.ptr(box, next) != nullptr, next == context.my_pe());
  }
};

TEST_CASE("every family of calls reaches a symmetric buffer, from every kind of caller") {
  for_each_caller({.most_pes = 4}, [](Runtime& runtime, Caller caller) {
    const Page page(runtime);
    const Array<Word> heap(runtime, 101);
    fill_pattern(heap.get(), 100, runtime.my_pe());
    // The PEs differ in their local buffers, and so in the entries that this one gets.
    if (runtime.my_pe() == 0) runtime.register_buffer(page.get() + sizeof(Box), 8);
    runtime.register_symmetric(page.get(), sizeof(Box));
    runtime.unregister_buffers();
    run_as(runtime, caller, UseEveryFamily{page.box(), heap.get()});
    check_verdict(runtime);
    runtime.unregister_symmetric(page.get());
  });
}

__global__ void put_alternately(Context context, Box* even, Box* odd) {
  Box* box = threadIdx.x % 2 == 0 ? even : odd;
  context.p(box->lanes + threadIdx.x, threadIdx.x + 1, next_pe(context));
}

TEST_CASE("lanes whose offsets follow on in two symmetric buffers do not share a WQE") {
  for_each_job({.least_pes = 2, .most_pes = 2}, [](Runtime& runtime) {
    const Page even(runtime);
    const Page odd(runtime);
    for (const Page* page : {&even, &odd}) runtime.register_symmetric(page->get(), sizeof(Box));
    run_kernel(runtime, put_alternately, {1, 64}, runtime.context(), even.box(), odd.box());
    for (const Page* page : {&even, &odd}) runtime.unregister_symmetric(page->get());
    for (Word i = 0; i < 64; ++i) {
      CHECK(even.box()->lanes[i] == (i % 2 == 0 ? i + 1 : 0));
      CHECK(odd.box()->lanes[i] == (i % 2 == 1 ? i + 1 : 0));
    }
  });
}

__global__ void put_then_flag(Context context, Word* data, const Word* source, Word* flag,
                              Progress* progress) {
  context.put_nbi(data, source, 100, next_pe(context));
  reach(progress, Stage::posted);
  context.fence();
  context.p(flag, 1, next_pe(context));
  reach(progress, Stage::finished);
}

TEST_CASE("on an ordered fabric a kernel's store to a neighbour stays behind its put to a buffer") {
  const std::vector<Job> jobs{{.pes_per_node = 2, .queue_order = true}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster& cluster, const Job&) {
    const Page page(runtime);
    const Array<Word> heap(runtime, 101);
    runtime.register_symmetric(page.get(), sizeof(Box));
    check_waits_for_nic(runtime, cluster, [&](Progress* progress) {
      run_kernel(runtime, put_then_flag, {1, 1}, runtime.context(), page.box()->data, heap.get(),
                 heap.get() + 100, progress);
    });
    runtime.unregister_symmetric(page.get());
  });
}

TEST_CASE("the host reaches a symmetric buffer in GPU memory, even its own") {
  for_each_cluster({Job{}}, [](Runtime& runtime, Cluster&, const Job&) {
    constexpr std::size_t page = 65536;
    const Array<std::byte> memory(runtime, 2 * page, Memory::device);
    auto* word = reinterpret_cast<Word*>(
        memory.get() + (0 - reinterpret_cast<std::uintptr_t>(memory.get())) % page);
    const Context context = runtime.context();
    runtime.register_symmetric(word, sizeof *word);
    context.p(word, context.my_pe() + 1, next_pe(context));
    CHECK(context.wait_until(word, Cmp::ne, 0) == previous_pe(context) + 1);
    runtime.unregister_symmetric(word);
  });
}

TEST_CASE("a buffer that cannot be symmetric is refused on every PE, and the job goes on") {
  for_each_cluster({Job{}}, [](Runtime& runtime, Cluster&, const Job&) {
    const Page page(runtime);
    const Array<Word> heap(runtime);
    const std::size_t me = runtime.my_pe();
    CHECK_THROWS_WITH(runtime.register_symmetric(page.get(), 8 + me),
                      Contains("8 bytes on PE 0 but 9 on PE 1"));
    CHECK_THROWS_WITH(runtime.register_symmetric(page.get() + 256 * me, 8),
                      Contains("0 bytes into a page on PE 0 but 256 on PE 1"));
    CHECK_THROWS_WITH(runtime.register_symmetric(me == 0 ? page.get() : nullptr, 8),
                      Contains(me == 0 ? "PE 1 cannot register" : "give a buffer and its length"));
    CHECK_THROWS_WITH(runtime.register_symmetric(heap.get(), 8), Contains("in the symmetric heap"));
    CHECK_THROWS_WITH(runtime.unregister_symmetric(page.get()), Contains("no symmetric buffer"));
    runtime.register_symmetric(page.get(), 8);
    CHECK_THROWS_WITH(runtime.register_symmetric(page.get(), 8), Contains("overlaps"));
    CHECK_THROWS_WITH(runtime.unregister_buffer(page.get()), Contains("is symmetric"));
    runtime.unregister_symmetric(page.get());
  });
}

TEST_CASE("a symmetric buffer ends where it was registered to, and when it is unregistered") {
  const auto misuse = [](auto action) {
    return [action](Runtime& runtime) {
      alignas(4096) static Word pages[2][512];
      Word* word = pages[runtime.my_pe()];
      runtime.register_symmetric(word, sizeof *word);
      action(runtime, word);
      runtime.context().barrier();
    };
  };
  check_each_fails({Job{}}, {"not symmetric"}, misuse([](Runtime& runtime, Word* word) {
                     runtime.context().p(word + 1, 1, 0);
                   }));
  check_each_fails({Job{}}, {"not symmetric"}, misuse([](Runtime& runtime, Word* word) {
                     runtime.unregister_symmetric(word);
                     runtime.context().p(word, 1, 0);
                   }));
  check_each_fails({Job{}}, {"unregister different"}, misuse([](Runtime& runtime, Word* word) {
                     runtime.unregister_symmetric(word + runtime.my_pe());
                   }));
}

}  // namespace
}  // namespace belfry::test::symmetric_buffer_test
