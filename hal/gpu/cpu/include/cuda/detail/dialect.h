// Each of CUDA's headers includes this first. It makes the file CUDA, unless one of HIP's headers
// came earlier, and in either case gives the program NVIDIA's rules.
#pragma once

#if !defined(BELFRY_DIALECT) && !defined(BELFRY_CUDA_SOURCE)
#define BELFRY_CUDA_SOURCE 1
#endif

#include <belfry/hal/gpu/executor.hpp>

#include "../../hip/detail/dialect.h"

namespace belfry::hal::executor {

[[gnu::constructor(101), gnu::used]] static void announce_cuda() { act_as_nvidia(); }

/// Picks one of the two bodies that `belfry cc` gives a constexpr function. It is never a constant,
/// and its name is what the compiler's error shows.
template <class = void>
constexpr bool a_constant_cannot_depend_on_cuda_arch() {
  return in_kernel();
}

}  // namespace belfry::hal::executor
