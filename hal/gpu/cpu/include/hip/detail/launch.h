// What a launch hands to the executor.
#pragma once

#include <cstddef>

#include "api_types.h"

namespace belfry::hal::executor {

struct Launch {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  hipStream_t stream = nullptr;
  bool cooperative = false;
  /// Null if only its arguments pick the kernel.
  const void* kernel = nullptr;
};

/// A kernel with its arguments. Every lane calls run().
class KernelBody {
 public:
  virtual ~KernelBody() = default;
  virtual void run() const = 0;
};

/// Takes ownership of `body`. A plain pointer keeps <memory> out of every kernel's compile.
hipError_t enqueue(const Launch& launch, const KernelBody* body);

}  // namespace belfry::hal::executor
