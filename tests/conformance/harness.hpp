// Runs test bodies as the PEs of a job. Started by itself, the program runs each body in several
// Clusters. Started by `belfry run`, it is one PE and runs each body once.
//
//   CONFORMANCE_JOB="pes=3 dc-full"   only the jobs whose names have all these words
//   CONFORMANCE_SECONDS=5             the time limit of each Cluster
//   BELFRY_SEED, BELFRY_FAULT         apply to each Cluster too
//   CONFORMANCE_STAND_IN=ordered      under a launcher, the kind of stand_in_gpu() to run on
//
// On a real GPU the PEs of a Cluster share one device, and a call that waits for the device
// deadlocks against a kernel that waits for the caller. So a body launches only through launch(),
// gets memory only through Array, keeps a kernel's stack under 8 KiB, and launches few enough
// blocks for all to be resident. Kernels cannot use their own atomics on the heap or pinned memory.
#pragma once

#include <doctest/doctest.h>
#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <belfry/cluster.hpp>
#include <belfry/runtime.hpp>

#include "tests/conformance/jobs.hpp"

namespace belfry::test {

/// Marks a case in which a kernel waits for another kernel, or for the thread that launched it:
/// `TEST_CASE("..." * concurrent())`. Under a tool that serialises kernels, pass `-tse=concurrent`.
inline doctest::test_suite concurrent() { return {"concurrent"}; }

/// Calls `body` on each PE of each covering job that meets `needs`. It may use CHECK and REQUIRE.
void for_each_job(const Needs& needs, const std::function<void(Runtime&)>& body);

using ClusterBody = std::function<void(Runtime&, Cluster&, const Job&)>;
using AfterRun = std::function<void(Cluster&, const Job&)>;

/// For a case that needs particular jobs or the simulator's controls, and is therefore skipped
/// under `belfry run`. `after` is called once the PEs have finished.
void for_each_cluster(const std::vector<Job>& jobs, const ClusterBody& body,
                      const AfterRun& after = {});

/// Likewise, but each job must fail with one line that holds all of `parts`.
void check_each_fails(const std::vector<Job>& jobs, const std::vector<const char*>& parts,
                      const std::function<void(Runtime&)>& body);

bool gpu_is_real();

/// What a PE's kernels found. They use plain stores, so it shows any one of several failures.
struct Verdict {
  int checked;
  int failed_line;
  std::uint64_t found;
  std::uint64_t wanted;
};

BELFRY_HD inline void expect(Verdict* verdict, std::uint64_t found, std::uint64_t wanted,
                             int line) {
  if (found == wanted) {
    verdict->checked = 1;
  } else {
    *verdict = {1, line, found, wanted};
  }
}

/// For kernels, and code that they share with the host. A `Verdict* verdict` must be in scope.
#define EXPECT_EQ(found, wanted)                                     \
  ::belfry::test::expect(verdict, static_cast<std::uint64_t>(found), \
                         static_cast<std::uint64_t>(wanted), __LINE__)
#define EXPECT(...) EXPECT_EQ((__VA_ARGS__) ? 1 : 0, 1)

/// The PE's own, in pinned memory.
Verdict* verdict_of(const Runtime& runtime);
/// Checks that something was expected and that all of it held, and starts afresh.
void check_verdict(const Runtime& runtime);

/// The PE's own non-blocking streams, numbered 0 and 1.
hipStream_t stream_of(const Runtime& runtime, int index = 0);
/// Waits for both. Throws Error if a launch or a kernel failed.
void await_kernels(const Runtime& runtime);

struct Shape {
  unsigned blocks;
  unsigned threads;
};

/// Lanes in a wave of the calling PE's GPU.
unsigned wave_width();

template <class... Parameters, class... Arguments>
void launch(const Runtime& runtime, void (*kernel)(Parameters...), Shape shape,
            Arguments... arguments) {
  hipLaunchKernelGGL(kernel, dim3(shape.blocks), dim3(shape.threads), 0, stream_of(runtime),
                     static_cast<Parameters>(arguments)...);
}

template <class... Parameters, class... Arguments>
void run_kernel(const Runtime& runtime, void (*kernel)(Parameters...), Shape shape,
                Arguments... arguments) {
  launch(runtime, kernel, shape, arguments...);
  await_kernels(runtime);
}

/// Runs `kernel(context, verdict, arguments...)` and checks its verdict.
template <class... Parameters, class... Arguments>
void check_kernel(const Runtime& runtime, void (*kernel)(Context, Verdict*, Parameters...),
                  Shape shape, Arguments... arguments) {
  run_kernel(runtime, kernel, shape, runtime.context(), verdict_of(runtime), arguments...);
  check_verdict(runtime);
}

enum class Memory : std::uint8_t { symmetric, pinned, device };

/// Zeroed memory. Making and destroying it are collective, and need the PE's kernels to have ended.
class Bytes {
 public:
  Bytes(Runtime& runtime, std::size_t bytes, Memory memory);
  ~Bytes() noexcept(false);
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;

  [[nodiscard]] void* data() const { return data_; }

 private:
  Runtime* runtime_;
  Memory memory_;
  void* data_ = nullptr;
};

/// Typed Bytes. The host may not follow the pointer of Memory::device.
template <class T>
class Array {
 public:
  explicit Array(Runtime& runtime, std::size_t count = 1, Memory memory = Memory::symmetric)
      : bytes_(runtime, count * sizeof(T), memory) {}

  [[nodiscard]] T* get() const { return static_cast<T*>(bytes_.data()); }
  T& operator*() const { return *get(); }
  T* operator->() const { return get(); }
  T& operator[](std::size_t index) const { return get()[index]; }

 private:
  Bytes bytes_;
};

BELFRY_HD inline int next_pe(Context context) { return (context.my_pe() + 1) % context.n_pes(); }
BELFRY_HD inline int previous_pe(Context context) {
  return (context.my_pe() + context.n_pes() - 1) % context.n_pes();
}

/// A scrambled word that differs for each PE and index, and is never 0.
BELFRY_HD inline std::uint64_t pattern(int pe, std::uint64_t index) {
  std::uint64_t bits = (index + 1 + (static_cast<std::uint64_t>(pe) << 48)) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

}  // namespace belfry::test
