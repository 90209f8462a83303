// rocSHMEM's fences take a PE only in kernels. So host code may write `auto& f = rocshmem_fence`,
// and a kernel `rocshmem_fence(pe)`. With one declaration for both sides, no overload set allows
// both, but a function object does.
#pragma once

#include <belfry/hal/base/platform.hpp>
#include <rocshmem/detail/generate.hpp>

namespace rocshmem {
namespace detail {
inline namespace BELFRY_PLATFORM {

/// `Ctx` is rocshmem_ctx_t, or nothing for the default context.
template <class... Ctx>
class Fence {
  using OfAll = void (*)(Ctx...);
  using OfOne = void (*)(Ctx..., int);

  BELFRY_HD static void of_all(Ctx... ctx) { Handles::context(ctx...).fence(); }
  BELFRY_HD static void of_one(Ctx... ctx, int pe) { Handles::context(ctx...).fence(pe); }

 public:
  BELFRY_INLINE void operator()(Ctx... ctx) const { of_all(ctx...); }
  BELFRY_INLINE void operator()(Ctx... ctx, int pe) const { of_one(ctx..., pe); }

  // These let it stand where a pointer to either function is wanted.
  BELFRY_HD constexpr operator OfAll() const { return of_all; }
  BELFRY_HD constexpr operator OfOne() const { return of_one; }
  BELFRY_HD constexpr const Fence& operator&() const { return *this; }
  BELFRY_HD constexpr const Fence& operator*() const { return *this; }
#ifdef BELFRY_NVCC
  /// nvcc registers a kernel's variable as `(char*)&name`.
  explicit operator char*() const { return reinterpret_cast<char*>(const_cast<Fence*>(this)); }
#endif
};

}  // namespace BELFRY_PLATFORM
}  // namespace detail

inline namespace BELFRY_PLATFORM {

/// For the friend of rocshmem_ctx_t.
template <class Ctx, class... Pe>
BELFRY_INLINE void belfry_fence_on(Ctx ctx, Pe... pe) {
  detail::Fence<Ctx>()(ctx, pe...);
}

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
