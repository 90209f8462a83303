// A kernel, copy, fill or host function, checked and with its arguments bound. A stream runs it
// once, and a graph at each launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "hal/gpu/cpu/include/hip/detail/graph_api.h"
#include "hal/gpu/cpu/include/hip/detail/launch.h"

namespace belfry::hal::executor {

class FiberPool;
struct Stream;

struct Operation {
  hipGraphNodeType type = hipGraphNodeTypeEmpty;
  /// All that a copy, a fill or a host function does.
  std::function<void()> on_host{};
  Launch launch{};
  std::shared_ptr<const KernelBody> body{};
};

/// An operation, or why there is none.
struct Made {
  hipError_t status = hipSuccess;
  Operation operation{};
};

// The first is in api_launch.cpp, and the next two in api_memory.cpp.
Made make_kernel(Launch launch, const void* kernel, void** arguments);
Made make_copy(void* to, const void* from, std::size_t size, hipMemcpyKind kind);
Made make_fill(const hipMemsetParams& fill);
Made make_host_call(hipHostFn_t function, void* data);

/// What a stream calls to run the operation once. It gives false if a kernel failed.
std::function<bool(FiberPool&)> one_run_of(Operation operation);

/// Adds the operation to the stream's capture, or else queues it, or gives it to `instead` if that
/// is not null. Records an error.
hipError_t issue(hipStream_t handle, Made made,
                 hipError_t (*instead)(const std::shared_ptr<Stream>&, const Operation&) = nullptr);

/// For calls that allocate, free or wait, which a capture's mode may forbid.
hipError_t permit_unsafe_call();

}  // namespace belfry::hal::executor
