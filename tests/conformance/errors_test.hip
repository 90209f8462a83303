// A mistake on one PE ends the whole Cluster with one Error, wherever the other PEs are waiting.
#include <vector>

#include "tests/conformance/callers.hpp"

namespace belfry::test::errors_test {
namespace {

enum class Mistake : std::uint8_t {
  pe_too_high,
  pe_negative,
  private_target,
  private_wait,
  overrun,
  negative_count,
  misaligned,
  null_buffer,
  wrong_key,
};

constexpr int culprit = 1;

struct Blunder {
  Mistake mistake;
  std::uint64_t* words;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    switch (mistake) {
      case Mistake::pe_too_high: context.p(words, 1, context.n_pes()); break;
      case Mistake::pe_negative: context.atomic_add(words, 1, -1); break;
      case Mistake::private_target: context.put(&verdict->found, words, 1, 0); break;
      case Mistake::private_wait: context.wait_until(&verdict->found, Cmp::eq, 1); break;
      case Mistake::overrun: context.get(words, words, std::size_t{1} << 27, 0); break;
      case Mistake::negative_count: context.put(words, words, ~std::size_t{0}, 0); break;
      case Mistake::null_buffer: context.put(words, nullptr, 3, 0); break;
      case Mistake::misaligned:
        context.atomic_add(reinterpret_cast<std::uint64_t*>(reinterpret_cast<char*>(words) + 4), 1,
                           0);
        break;
      case Mistake::wrong_key:
        // No call gives a wrong key, so this spoils the caller's own table. The puts after the
        // first are flushed, which is not the cause.
        if (Group::rank() == 0) {
          auto* key = const_cast<hal::mlx5::Be32*>(context.state().side->heap.rkeys);
          *key = hal::mlx5::Be32(key->host() ^ 1);
        }
        for (int i = 0; i < 3; ++i) context.p(words + 1, 1, 0);
        context.quiet();
        break;
    }
  }
};

struct WaitForEver {
  const std::uint64_t* word;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict*) const {
    context.wait_until(word, Cmp::eq, 0x0dd);
  }
};

/// PE 0 waits on a word as `waiter`, and PE 2 in a barrier.
void check_mistake(Mistake mistake, std::vector<const char*> parts, Caller waiter = Caller::host) {
  parts.push_back("PE 1");
  for (const Caller caller : {Caller::host, Caller::thread, Caller::work_group}) {
    INFO("called by ", name_of(caller));
    const Job job{.pes = 3,
                  .fabric = caller == Caller::thread ? Fabric::dc_compact : Fabric::rc,
                  .wave = caller == Caller::thread ? 64 : 32};
    if (caller == Caller::thread && mistake != Mistake::wrong_key)
      parts.push_back("block 0 thread");
    check_each_fails({job}, parts, [&](Runtime& runtime) {
      auto* words = runtime.allocate<std::uint64_t>(4);
      if (runtime.my_pe() == 0) run_as(runtime, waiter, WaitForEver{words + 3});
      if (runtime.my_pe() == culprit) run_as(runtime, caller, Blunder{mistake, words});
      if (runtime.my_pe() != 2) return;
      runtime.context().barrier();
      FAIL_CHECK("a barrier let a PE of a failed job pass");
    });
  }
}

TEST_CASE("a PE that does not exist ends the job, naming the range") {
  check_mistake(Mistake::pe_too_high, {"there is no PE 3; use 0 to 2"});
  check_mistake(Mistake::pe_negative, {"there is no PE -1; use 0 to 2"});
}

TEST_CASE("an address that is not symmetric ends the job") {
  check_mistake(Mistake::private_target, {"is not symmetric"});
  check_mistake(Mistake::private_wait, {"is not symmetric"});
}

TEST_CASE("a transfer that runs past the heap ends the job") {
  check_mistake(Mistake::overrun, {"1073741824 bytes", "past the end"});
  check_mistake(Mistake::negative_count, {"is the count negative?"});
}

TEST_CASE("a misaligned atomic ends the job") {
  check_mistake(Mistake::misaligned, {"is misaligned", "multiple of 8"});
}

TEST_CASE("a null local buffer ends the job") {
  check_mistake(Mistake::null_buffer, {"24 bytes is null"});
}

TEST_CASE("a wrong key ends the job, naming the first error and not the flushes") {
  check_mistake(Mistake::wrong_key, {"remote access", "QP"});
}

TEST_CASE("a mistake stops the kernels in which other PEs are waiting" * concurrent()) {
  check_mistake(Mistake::pe_too_high, {"there is no PE 3"}, Caller::work_group);
}

TEST_CASE("allocations of unequal size end the job, naming both") {
  check_each_fails({{.pes = 3}}, {"PE 0 allocates 64 bytes", "PE 2 allocates 72 bytes"},
                   [](Runtime& runtime) {
                     static_cast<void>(runtime.allocate_bytes(runtime.my_pe() == 2 ? 72 : 64));
                     FAIL_CHECK("the allocation returned");
                   });
}

}  // namespace
}  // namespace belfry::test::errors_test
