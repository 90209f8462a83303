// Local buffers outside the heap, registered or not.
#include <array>
#include <vector>

#include "tests/conformance/observers.hpp"

namespace belfry::test::buffer_test {
namespace {

using Word = std::uint64_t;
using doctest::Contains;
/// More than a staging buffer holds, on either side.
constexpr std::size_t count = 40'000;
constexpr std::size_t bytes = count * sizeof(Word);

__global__ void put_kernel(Context context, Word* dest, const Word* source, std::size_t words) {
  context.put_nbi(dest, source, words, next_pe(context));
}

__global__ void get_kernel(Context context, Word* dest, const Word* source, std::size_t words) {
  context.get(dest, source, words, next_pe(context));
}

void load_pattern(const Runtime& runtime, Word* buffer, int pe) {
  std::vector<Word> words(count);
  fill_pattern(words.data(), count, pe);
  gpu_copy(runtime, buffer, words.data(), bytes);
}

/// Puts `words` of the buffer to the next PE, gets them back, and gives the WQEs of the two.
std::uint64_t round_trip(Runtime& runtime, Word* buffer, std::size_t words, bool in_kernel) {
  const Context context = runtime.context();
  const int next = next_pe(context);
  const Array<Word> remote(runtime, words);
  const auto wqes_of = [&](auto transfer) {
    runtime.reset_stats();
    transfer();
    const std::uint64_t wqes = runtime.stats().peers.at(next).wqes;
    context.barrier();
    return wqes;
  };
  load_pattern(runtime, buffer, context.my_pe());
  std::uint64_t wqes = wqes_of([&] {
    if (in_kernel) {
      run_kernel(runtime, put_kernel, {1, 1}, context, remote.get(), buffer, words);
    } else {
      context.put(remote.get(), buffer, words, next);
    }
  });
  CHECK(has_pattern(remote.get(), words, previous_pe(context)));

  load_pattern(runtime, buffer, -1);
  wqes += wqes_of([&] {
    if (in_kernel) {
      run_kernel(runtime, get_kernel, {1, 1}, context, buffer, remote.get(), words);
    } else {
      context.get(buffer, remote.get(), words, next);
    }
  });
  std::vector<Word> found(count);
  gpu_copy(runtime, found.data(), buffer, bytes);
  CHECK(has_pattern(found.data(), words, context.my_pe()));
  if (words < count) CHECK(found[words] == pattern(-1, words));
  return wqes;
}

// The NIC copies GPU memory while a kernel waits for it.
TEST_CASE("a registered buffer is used in place, with one WQE, and is staged before and after" *
          concurrent()) {
  const std::vector<Job> jobs{{.stats = true}, {.fabric = Fabric::dc_full, .stats = true}};
  for_each_cluster(jobs, [](Runtime& runtime, Cluster&, const Job&) {
    for (const Memory memory : {Memory::pinned, Memory::device}) {
      const Array<Word> buffer(runtime, count + 1, memory);
      Word* start = buffer.get() + 1;
      for (const bool in_kernel : {false, true}) {
        CAPTURE(in_kernel);
        runtime.register_buffer(start, bytes);
        CHECK(round_trip(runtime, start, count, in_kernel) == 2);
        // This one starts outside the registered part.
        CHECK(round_trip(runtime, buffer.get(), count, in_kernel) > 4);
        runtime.unregister_buffer(start);
        CHECK(round_trip(runtime, start, count, in_kernel) > 4);
      }
    }
    std::vector<Word> pageable(count);
    runtime.register_buffer(pageable.data(), bytes);
    CHECK(round_trip(runtime, pageable.data(), count, false) == 2);
    runtime.unregister_buffers();
  });
}

TEST_CASE("the host's local buffer may be hipMalloc memory of any length, registered or not") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    const Array<Word> buffer(runtime, count, Memory::device);
    for (const bool registered : {false, true}) {
      if (registered) runtime.register_buffer(buffer.get(), bytes);
      for (const std::size_t words : {std::size_t{1}, std::size_t{3}, count}) {
        round_trip(runtime, buffer.get(), words, false);
      }
    }
    runtime.unregister_buffer(buffer.get());
  });
}

TEST_CASE("unregistering waits for the transfers that host and kernels have posted") {
  for_each_cluster(
      {{}, {.fabric = Fabric::dc_compact}}, [](Runtime& runtime, Cluster& cluster, const Job&) {
        const Context context = runtime.context();
        const Array<Word> buffer(runtime, count, Memory::pinned);
        fill_pattern(buffer.get(), count, context.my_pe());
        const Context own = context.create();
        for (const bool in_kernel : {false, true}) {
          const Array<Word> remote(runtime, count);
          runtime.register_buffer(buffer.get(), bytes);
          check_waits_for_nic(runtime, cluster, [&](Progress* progress) {
            if (in_kernel) {
              run_kernel(runtime, put_kernel, {1, 1}, context, remote.get(), buffer.get(), count);
            } else {
              own.put_nbi(remote.get(), buffer.get(), count, next_pe(context));
            }
            reach(progress, Stage::posted);
            runtime.unregister_buffer(buffer.get());
            reach(progress, Stage::finished);
          });
          CHECK(has_pattern(remote.get(), count, previous_pe(context)));
        }
        own.destroy();
      });
}

TEST_CASE("a buffer that is empty, overlaps another or is one too many is refused") {
  for_each_job({.most_pes = 1}, [](Runtime& runtime) {
    std::array<char, 300> memory{};
    char* at = memory.data();
    runtime.register_buffer(at + 10, 10);
    for (const auto& [first, length] : {std::pair{10, 10}, {9, 2}, {19, 5}, {12, 1}, {0, 30}}) {
      const auto add = [&, start = at + first, size = length] {
        runtime.register_buffer(start, size);
      };
      CHECK_THROWS_WITH_AS(add(), Contains("overlaps"), Error);
    }
    CHECK_THROWS_WITH_AS(runtime.register_buffer(at, 0), Contains("cannot register"), Error);
    CHECK_THROWS_WITH_AS(runtime.register_buffer(nullptr, 8), Contains("cannot register"), Error);
    CHECK_THROWS_WITH_AS(runtime.register_buffer(at, ~std::size_t{0}), Contains("cannot register"),
                         Error);
    CHECK_THROWS_WITH_AS(runtime.unregister_buffer(at + 11), Contains("no registered"), Error);

    runtime.register_buffer(at, 10);
    for (int i = 2; i < 256; ++i) runtime.register_buffer(at + 18 + i, 1);
    CHECK_THROWS_WITH_AS(runtime.register_buffer(at + 299, 1), Contains("256 buffers"), Error);
    runtime.unregister_buffer(at);
    runtime.register_buffer(at + 299, 1);
    runtime.unregister_buffers();
    CHECK_THROWS_WITH_AS(runtime.unregister_buffer(at + 10), Contains("no registered"), Error);
  });
}

TEST_CASE("registering a buffer does not make it symmetric") {
  std::array<Word, 2> words{};
  check_each_fails({{}}, {"is not symmetric"}, [&](Runtime& runtime) {
    Word* mine = &words.at(runtime.my_pe());
    runtime.register_buffer(mine, sizeof *mine);
    runtime.context().p(mine, 1, 0);
  });
}

}  // namespace
}  // namespace belfry::test::buffer_test
