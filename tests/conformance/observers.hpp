// Ways to see what a call prints, and whether it waits for the NIC.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>

#include "hal/base/descriptor.hpp"
#include "tests/conformance/harness.hpp"
#include "tests/conformance/stall.hpp"

namespace belfry::test {

/// Takes the whole process's standard error while it lives.
class CapturedErrors {
 public:
  CapturedErrors() { REQUIRE(dup2(file_.get(), STDERR_FILENO) >= 0); }
  ~CapturedErrors() { dup2(original_.get(), STDERR_FILENO); }
  CapturedErrors(const CapturedErrors&) = delete;
  CapturedErrors& operator=(const CapturedErrors&) = delete;

  /// What has been written since the last call.
  std::string take() {
    std::string text(lseek(file_.get(), 0, SEEK_CUR) - taken_, '\0');
    REQUIRE(pread(file_.get(), text.data(), text.size(), taken_) == std::ssize(text));
    taken_ += std::ssize(text);
    return text;
  }

 private:
  hal::Descriptor file_{memfd_create("errors", MFD_CLOEXEC)};
  hal::Descriptor original_{dup(STDERR_FILENO)};
  off_t taken_ = 0;
};

/// How far a caller has got. It lives in pinned memory.
enum class Stage : std::uint8_t { starting, posted, finished };
using Progress = std::uint32_t;

BELFRY_HD inline void reach(Progress* progress, Stage stage) {
  hal::fence<hal::Scope::system>();
  hal::store<hal::Scope::system>(progress, static_cast<Progress>(stage));
}

/// Runs `action(Progress*)` with the PE's NIC stalled until some time after it has reached
/// Stage::posted, and checks that it did not finish sooner. Collective.
template <class Action>
void check_waits_for_nic(Runtime& runtime, Cluster& cluster, Action action) {
  const Array<Progress> progress(runtime, 1, Memory::pinned);
  const auto stage = [&] { return Stage(hal::load_acquire<hal::Scope::system>(progress.get())); };
  runtime.context().quiet();
  Stage while_stalled = Stage::starting;
  int looks = 0;
  {
    // The action gets a head start. Too short a one could hide a fault, but never invent one.
    const Stall stall(cluster, runtime.my_pe(), [&] {
      while_stalled = stage();
      return while_stalled != Stage::starting && ++looks > 10;
    });
    action(progress.get());
  }
  CHECK(while_stalled == Stage::posted);
  CHECK(stage() == Stage::finished);
}

/// Sets each word to its pattern(pe, index).
BELFRY_HD inline void fill_pattern(std::uint64_t* words, std::size_t count, int pe) {
  for (std::size_t i = 0; i < count; ++i) words[i] = pattern(pe, i);
}

BELFRY_HD inline bool has_pattern(const std::uint64_t* words, std::size_t count, int pe) {
  for (std::size_t i = 0; i < count; ++i) {
    if (words[i] != pattern(pe, i)) return false;
  }
  return true;
}

/// A copy by the GPU runtime, which reaches any memory.
inline void gpu_copy(const Runtime& runtime, void* to, const void* from, std::size_t bytes) {
  REQUIRE(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream_of(runtime)) == hipSuccess);
  await_kernels(runtime);
}

}  // namespace belfry::test
