// What the heap asks of a real GPU's runtime, seen through a stand-in that only keeps records.
#include <doctest/doctest.h>

#include <map>
#include <mutex>
#include <random>
#include <vector>

#include <belfry/cluster.hpp>

namespace belfry::test::pinning_test {
namespace {

constexpr std::size_t mib = std::size_t{1} << 20;

struct Pins {
  std::mutex mutex;
  std::map<const std::byte*, std::size_t> ranges;
  /// Each of these would have waited for every running kernel.
  int unpins = 0;
} pins;

void* pin(int /*device*/, void* memory, std::size_t bytes) {
  const std::scoped_lock lock(pins.mutex);
  auto* start = static_cast<std::byte*>(memory);
  if (const auto next = pins.ranges.lower_bound(start + bytes); next != pins.ranges.begin()) {
    CHECK(std::prev(next)->first + std::prev(next)->second <= start);
  }
  pins.ranges[start] = bytes;
  return memory;
}

void unpin(void* memory) noexcept {
  const std::scoped_lock lock(pins.mutex);
  CHECK(pins.ranges.erase(static_cast<std::byte*>(memory)) == 1);
  ++pins.unpins;
}

bool is_in_one_pin(const void* object, std::size_t bytes) {
  const std::scoped_lock lock(pins.mutex);
  const auto* start = static_cast<const std::byte*>(object);
  const auto next = pins.ranges.upper_bound(start);
  return next != pins.ranges.begin() &&
         start + bytes <= std::prev(next)->first + std::prev(next)->second;
}

const hal::GpuCalls& recording_gpu() {
  static const hal::GpuCalls table = [] {
    hal::GpuCalls calls = hal::emulated_gpu_calls();
    calls.emulated = false;
    calls.pin = pin;
    calls.unpin = unpin;
    calls.is_gpu_memory = [](const void*) { return false; };
    return calls;
  }();
  return table;
}

/// One PE with a heap of 32 MiB.
class PinningJob : HostCluster {
 public:
  PinningJob() : HostCluster(1, settings(), {}, &recording_gpu()) {}

  void run(const std::function<void(HostRuntime&)>& body) {
    run_each([&](detail::Pe& pe) {
      HostRuntime runtime(pe);
      pins.unpins = 0;
      body(runtime);
    });
    CHECK(pins.ranges.empty());
  }

 private:
  static Settings settings() {
    Settings small;
    small.heap_size = 32 * mib;
    return small;
  }
};

TEST_CASE("every object of a host heap lies within one pinned range") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    PinningJob().run([&](HostRuntime& runtime) {
      std::mt19937 random(seed);
      std::vector<std::pair<void*, std::size_t>> objects(5);
      for (int step = 0; step < 60; ++step) {
        auto& [object, bytes] = objects[random() % objects.size()];
        bytes = 1 + random() % (3 * mib);
        if (random() % 2 == 0) {
          object = runtime.reallocate(object, bytes);
        } else {
          runtime.free(object);
          object = runtime.allocate_bytes(bytes, std::size_t{1} << random() % 22);
        }
        REQUIRE(object != nullptr);
        for (const auto& [each, length] : objects) {
          if (each != nullptr) REQUIRE(is_in_one_pin(each, length));
        }
      }
    });
  }
}

TEST_CASE("the heap waits for kernels only for an object that needs to cross pinned ranges") {
  PinningJob().run([](HostRuntime& runtime) {
    void* first = runtime.allocate_bytes(12 * mib);
    void* second = runtime.allocate_bytes(12 * mib);
    CHECK(runtime.allocate_bytes(20 * mib) == nullptr);
    CHECK(runtime.reallocate(first, 20 * mib) == nullptr);
    CHECK(pins.unpins == 0);

    runtime.free(first);
    runtime.free(second);
    CHECK(is_in_one_pin(runtime.allocate_bytes(32 * mib), 32 * mib));
    CHECK(pins.unpins != 0);
  });
}

TEST_CASE("an object with no room for a copy grows in place, across pinned ranges") {
  PinningJob().run([](HostRuntime& runtime) {
    void* object = runtime.allocate_bytes(16 * mib);
    REQUIRE(runtime.reallocate(object, 28 * mib) == object);
    CHECK(is_in_one_pin(object, 28 * mib));
  });
}

}  // namespace
}  // namespace belfry::test::pinning_test
