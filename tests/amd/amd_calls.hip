// Compiled for AMD, so that the table is the one that an AMD program lends to the library.
#include <cstdlib>

#include <belfry/hal/gpu/gpu_runtime.hpp>

#include "tests/amd/stand_in_hip.hpp"

namespace belfry::test::stand_in_hip {

const hal::GpuCalls& amd_calls() { return hal::gpu_calls(); }

#if defined(__HIP__)  // clang-tidy reads this file as the CPU platform's.

std::function<void()> bind_memory_kernel(unsigned blocks, unsigned threads, void** arguments) {
  const auto task = *static_cast<const hal::gpu_runtime::MemoryTask*>(arguments[0]);
  const auto claim = *static_cast<const hal::gpu_runtime::Claim*>(arguments[1]);
  const auto reaches = [&](const std::byte* start) {
    return start == nullptr || (memory_at(start) != Memory::unreachable &&
                                memory_at(start + task.bytes - 1) != Memory::unreachable);
  };
  const bool faults = !reaches(task.to) || !reaches(task.from);
  return [=] {
    for (unsigned block = 0; block < blocks; ++block) {
      if (!claim.take(block)) continue;
      if (faults) std::abort();
      for (unsigned i = 0; i < threads; ++i)
        task.run(block * threads + i, std::size_t{blocks} * threads);
      claim.finish(block);
    }
  };
}

#endif

}  // namespace belfry::test::stand_in_hip
