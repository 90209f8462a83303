// What `belfry cc` turns `<<<>>>` and `__shared__` into, and hipLaunchKernelGGL.
#pragma once

#include <cstddef>
#include <type_traits>

#include <belfry/hal/gpu/executor.hpp>

#include "launch.h"

namespace belfry::hal::executor {

/// This block's variable at token `Index` of a `Declaration`. It starts out as poison, and is an
/// allocation of its own, so that AddressSanitizer sees an overrun.
template <class Declaration, int Index, class T>
T& block_shared() {
#ifdef BELFRY_CUDA_SOURCE
  static_assert(sizeof(T) <= 48 * 1024,
                "a __shared__ variable has at most 48 KiB in CUDA; use extern __shared__");
#endif
  // Not const, so that no linker folds the keys of two types into one.
  static char key;
  return *static_cast<T*>(block_storage(&key, sizeof(T), alignof(Declaration)));
}

/// The launch's dynamic shared memory as an `Array`, which has no bound.
template <class Array>
Array& dynamic_shared() {
  return *static_cast<Array*>(dynamic_block_storage());
}

template <class Call>
class BoundKernel final : public KernelBody {
 public:
  explicit BoundKernel(const Call& call) : call_(call) {}
  void run() const override { call_(); }

 private:
  Call call_;
};

template <class Function, class... Arguments>
hipError_t launch_with(const Launch& launch, Function kernel, Arguments... arguments) {
  const auto call = [kernel, arguments...] { kernel(arguments...); };
  return enqueue(launch, new BoundKernel<decltype(call)>(call));
}

/// Takes the address of a kernel, which fails softly for an overload set or a bare template.
struct AddressProbe {
  template <class Function>
  Function* operator()(Function* kernel) const {
    return kernel;
  }
};

/// Launches a kernel that only its arguments can pick.
template <class ByName>
struct DeducingLauncher {
  Launch launch;
  ByName by_name;

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    launch_with(launch, by_name, arguments...);
  }
};

/// Launches a kernel whose parameters are known, so arguments convert as in any call.
template <class ByName, class... Parameters>
struct TypedLauncher {
  Launch launch;
  ByName by_name;
  void (*kernel)(Parameters...);

  void operator()(std::decay_t<Parameters>... arguments) const {
    launch_with(launch, kernel, arguments...);
  }

  /// Default arguments, and the rest of a parameter pack, are known only to the name.
  template <class... Arguments,
            std::enable_if_t<sizeof...(Arguments) != sizeof...(Parameters), int> = 0>
  void operator()(Arguments... arguments) const {
    launch_with(launch, by_name, arguments...);
  }
};

template <class ByName, class... Parameters>
TypedLauncher<ByName, Parameters...> typed_launcher(Launch launch, ByName by_name,
                                                    void (*kernel)(Parameters...)) {
  launch.kernel = reinterpret_cast<const void*>(kernel);
  return {launch, by_name, kernel};
}

template <class ByName, class AddressOf>
auto launcher(ByName by_name, [[maybe_unused]] AddressOf address_of, dim3 grid, dim3 block,
              std::size_t shared_bytes = 0, hipStream_t stream = nullptr) {
  const Launch launch{grid, block, shared_bytes, stream};
  if constexpr (std::is_invocable_v<AddressOf, AddressProbe>) {
    return typed_launcher(launch, by_name, address_of(AddressProbe{}));
  } else {
    return DeducingLauncher<ByName>{launch, by_name};
  }
}

}  // namespace belfry::hal::executor

// NOLINTBEGIN(readability-identifier-naming)
#define HIP_KERNEL_NAME(...) __VA_ARGS__

#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...)                       \
  ::belfry::hal::executor::launcher(                                                             \
      [=](auto&&... belfry_args) { kernel(belfry_args...); },                                    \
      [=](auto belfry_probe) -> decltype(belfry_probe(kernel)) { return belfry_probe(kernel); }, \
      grid, block, shared_bytes, stream)(__VA_ARGS__)
// NOLINTEND(readability-identifier-naming)
