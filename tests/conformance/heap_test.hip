// Allocating symmetric memory.
#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "tests/conformance/observers.hpp"

namespace belfry::test::heap_test {
namespace {

using Word = std::uint64_t;
constexpr std::size_t mib = std::size_t{1} << 20;
constexpr std::size_t most = ~std::size_t{0};
constexpr std::size_t small_heap = 8 * mib;

std::vector<Job> small_heaps() {
  return {{.pes = 1, .heap_size = small_heap},
          {.pes = 3, .fabric = Fabric::dc_full, .pes_per_node = 2, .heap_size = small_heap}};
}

bool is_zero(const void* object, std::size_t bytes) {
  const auto* start = static_cast<const char*>(object);
  return start[0] == 0 && std::memcmp(start, start + 1, bytes - 1) == 0;
}

/// Checks that the next PE's copy is at the same place, from end to end, and that the GPU runtime
/// takes the object as one piece.
void check_usable(Runtime& runtime, void* object, std::size_t bytes) {
  REQUIRE(object != nullptr);
  const Context context = runtime.context();
  auto* first = static_cast<std::uint8_t*>(object);
  std::vector<std::uint8_t> copy(bytes);
  REQUIRE(hipMemsetAsync(object, 0xee, bytes, stream_of(runtime)) == hipSuccess);
  await_kernels(runtime);
  context.barrier();
  const auto me = static_cast<std::uint8_t>(context.my_pe());
  context.p(first, me, next_pe(context));
  context.p(first + bytes - 1, me, next_pe(context));
  context.barrier();
  gpu_copy(runtime, copy.data(), object, bytes);
  CHECK(copy.front() == previous_pe(context));
  CHECK(copy.back() == previous_pe(context));
  if (bytes > 2) CHECK(copy[bytes / 2] == 0xee);
}

TEST_CASE("objects of any size are symmetric, and whole to the GPU runtime's copies and fills") {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    std::vector<void*> objects;
    for (const std::size_t bytes : {std::size_t{1}, std::size_t{129}, mib + 1, mib, 3 * mib - 7}) {
      check_usable(runtime, objects.emplace_back(runtime.allocate_bytes(bytes)), bytes);
    }
    for (void* object : objects) runtime.free(object);
  });
}

TEST_CASE("new memory is zero, and allocate_zeroed clears what was used before") {
  for_each_cluster(small_heaps(), [](Runtime& runtime, Cluster&, const Job&) {
    void* first = runtime.allocate_bytes(1000);
    CHECK(is_zero(first, 1000));
    REQUIRE(runtime.reallocate(first, 3000) == first);
    std::memset(first, 0xff, 3000);
    runtime.free(first);
    void* again = runtime.allocate_zeroed(500, 8);
    REQUIRE(again == first);
    CHECK(is_zero(again, 4000));
  });
}

TEST_CASE("a put that follows allocate_zeroed or reallocate is not wiped out") {
  for_each_job({.least_pes = 2, .most_pes = 3}, [](Runtime& runtime) {
    const Context context = runtime.context();
    constexpr std::size_t count = 40'000;
    for (int round = 0; round < 3; ++round) {
      auto* words = static_cast<Word*>(runtime.allocate_zeroed(count, sizeof(Word)));
      context.p(words + count - 1, 1, next_pe(context));
      void* obstacle = runtime.allocate<Word>(count);
      words = static_cast<Word*>(runtime.reallocate(words, 2 * count * sizeof(Word)));
      context.p(words + count - 2, 2, next_pe(context));
      runtime.free(obstacle);
      CHECK(words[count - 1] == 1);
      CHECK(words[count - 2] == 2);
      runtime.free(words);
    }
  });
}

TEST_CASE("objects are aligned as asked up to the heap's size, and other alignments are refused") {
  CapturedErrors errors;
  const auto body = [](Runtime& runtime, Cluster&, const Job&) {
    for (std::size_t alignment = 1; alignment <= small_heap; alignment *= 2) {
      void* object = runtime.allocate_bytes(24, alignment);
      CHECK(reinterpret_cast<std::uintptr_t>(object) % alignment == 0);
      check_usable(runtime, object, 24);
      runtime.free(object);
    }
    for (const std::size_t alignment : {std::size_t{0}, std::size_t{24}, 2 * small_heap}) {
      CHECK(runtime.allocate_bytes(8, alignment) == nullptr);
    }
  };
  for_each_cluster(small_heaps(), body, [&](Cluster&, const Job&) {
    CHECK(errors.take() ==
          "belfry: cannot align symmetric memory to 0; use a power of two up to 8388608\n"
          "belfry: cannot align symmetric memory to 24; use a power of two up to 8388608\n"
          "belfry: cannot align symmetric memory to 16777216; use a power of two up to 8388608\n");
  });
}

TEST_CASE("reallocate keeps the contents, in place if there is room and otherwise elsewhere") {
  const CapturedErrors errors;
  for_each_cluster(small_heaps(), [](Runtime& runtime, Cluster&, const Job&) {
    const int me = runtime.my_pe();
    auto* words = static_cast<Word*>(runtime.reallocate(nullptr, 100 * sizeof(Word)));
    fill_pattern(words, 100, me);
    CHECK(runtime.reallocate(words, 3000) == words);
    CHECK(runtime.reallocate(words, 100 * sizeof(Word)) == words);
    void* obstacle = runtime.allocate_bytes(1);
    auto* moved = static_cast<Word*>(runtime.reallocate(words, 3 * mib));
    CHECK(moved != words);
    CHECK(runtime.reallocate(moved, small_heap + 1) == nullptr);
    // There is no room for a second copy of this.
    CHECK(runtime.reallocate(moved, 6 * mib) == moved);
    CHECK(has_pattern(moved, 100, me));
    check_usable(runtime, moved, 6 * mib);
    CHECK(runtime.reallocate(moved, 0) == nullptr);
    runtime.free(obstacle);
    CHECK(runtime.allocate_bytes(small_heap) == words);
  });
}

TEST_CASE("after many frees the whole heap can be had in one piece") {
  for_each_cluster(small_heaps(), [](Runtime& runtime, Cluster&, const Job&) {
    std::mt19937 random(3);
    std::vector<void*> objects(60);
    for (void*& object : objects) object = runtime.allocate_bytes(1 + random() % 200'000);
    CHECK(std::count(objects.begin(), objects.end(), nullptr) == 0);
    std::shuffle(objects.begin(), objects.end(), random);
    for (void* object : objects) runtime.free(object);
    check_usable(runtime, runtime.allocate_bytes(small_heap), small_heap);
  });
}

__global__ void use_later_object(Context context, Verdict* verdict, Word* mailbox,
                                 std::size_t count) {
  context.p(mailbox + 1, 1, context.my_pe());
  auto* words = reinterpret_cast<Word*>(context.wait_until(mailbox, Cmp::ne, 0));
  words[count - 2] = pattern(context.my_pe(), 0);
  context.put(words + count - 1, words + count - 2, 1, next_pe(context));
  context.barrier();
  EXPECT_EQ(words[count - 1], pattern(previous_pe(context), 0));
}

TEST_CASE("a running kernel can use memory that the heap has grown by since" * concurrent()) {
  for_each_job({.most_pes = 3}, [](Runtime& runtime) {
    constexpr std::size_t count = 2 * mib;
    const Context context = runtime.context();
    const Array<Word> mailbox(runtime, 2);
    launch(runtime, use_later_object, {1, 1}, context, verdict_of(runtime), mailbox.get(), count);
    context.wait_until(mailbox.get() + 1, Cmp::eq, 1);
    auto* words = runtime.allocate<Word>(count);
    context.p(mailbox.get(), reinterpret_cast<Word>(words), context.my_pe());
    await_kernels(runtime);
    check_verdict(runtime);
    runtime.free(words);
  });
}

TEST_CASE("no bytes give null and freeing null does nothing, without meeting the other PEs") {
  for_each_job({.most_pes = 2}, [](Runtime& runtime) {
    if (runtime.my_pe() != 0) return;
    CHECK(runtime.allocate_bytes(0) == nullptr);
    CHECK(runtime.allocate_zeroed(most, 0) == nullptr);
    CHECK(runtime.allocate_zeroed(0, most) == nullptr);
    CHECK(runtime.reallocate(nullptr, 0) == nullptr);
    runtime.free(nullptr);
  });
}

TEST_CASE("a size that overflows gives null") {
  const CapturedErrors errors;
  for_each_cluster(small_heaps(), [](Runtime& runtime, Cluster&, const Job&) {
    CHECK(runtime.allocate<Word>(most / 8 + 2) == nullptr);
    CHECK(runtime.allocate_zeroed(most / 2 + 2, 2) == nullptr);
    void* object = runtime.allocate_bytes(8);
    for (const std::size_t bytes : {most, most - 127, most - 4096}) {
      CHECK(runtime.allocate_bytes(bytes) == nullptr);
      CHECK(runtime.reallocate(object, bytes) == nullptr);
    }
    check_usable(runtime, object, 8);
  });
}

TEST_CASE("a full heap gives every PE null and one message, and they go on") {
  CapturedErrors errors;
  const auto body = [](Runtime& runtime, Cluster&, const Job&) {
    void* first = runtime.reallocate(runtime.allocate_bytes(small_heap), 5 * mib);
    CHECK(runtime.allocate_bytes(4 * mib) == nullptr);
    CHECK(runtime.allocate_bytes(3 * mib, small_heap) == nullptr);
    runtime.free(first);
    check_usable(runtime, runtime.allocate_bytes(4 * mib), 4 * mib);
  };
  for_each_cluster(small_heaps(), body, [&](Cluster&, const Job&) {
    const std::string rest =
        " in the symmetric heap of 8388608, whose largest gap is 3145728; raise --heap-size "
        "(BELFRY_HEAP_SIZE)\n";
    CHECK(errors.take() == "belfry: no room for 4194304 bytes" + rest +
                               "belfry: no room for 3145728 bytes aligned to 8388608" + rest);
  });
}

TEST_CASE("freeing or resizing what is not an allocation ends the job with one message") {
  const std::vector<const char*> message{"not a symmetric allocation, or has been freed"};
  check_each_fails({{}}, message, [](Runtime& runtime) {
    void* object = runtime.allocate_bytes(8);
    runtime.free(object);
    runtime.free(object);
  });
  check_each_fails({{}}, message,
                   [](Runtime& runtime) { runtime.free(runtime.allocate<char>(256) + 128); });
  check_each_fails({{}}, message,
                   [](Runtime& runtime) { static_cast<void>(runtime.reallocate(&runtime, 8)); });
}

TEST_CASE("PEs that make different calls on the heap end the job with both calls named") {
  check_each_fails(
      {{}}, {"PE 0 allocates 8 bytes", "PE 1 allocates 9 bytes"},
      [](Runtime& runtime) { static_cast<void>(runtime.allocate_bytes(8 + runtime.my_pe())); });
  check_each_fails({{}}, {"PE 0 frees", "PE 1 frees"}, [](Runtime& runtime) {
    void* objects[] = {runtime.allocate_bytes(8), runtime.allocate_bytes(8)};
    runtime.free(objects[runtime.my_pe()]);
  });
  check_each_fails({{}}, {"PE 0 frees", "PE 1 finalizes"}, [](Runtime& runtime) {
    void* object = runtime.allocate_bytes(8);
    if (runtime.my_pe() == 0) runtime.free(object);
  });
}

}  // namespace
}  // namespace belfry::test::heap_test
