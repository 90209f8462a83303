// rocSHMEM's names for start-up, queries and the heap.
#pragma once

#include <cstddef>

#include <belfry/detail/current_pe.hpp>
#include <belfry/hal/kernel_root.hpp>
#include <rocshmem/detail/types.hpp>

namespace rocshmem {

namespace detail {
[[maybe_unused]] static const bool unit_registered =
    belfry::detail::register_unit(belfry::hal::this_unit());
}

inline void rocshmem_init() { belfry::detail::start_current_pe(); }
inline void rocshmem_finalize() { belfry::detail::finish_current_pe(); }
[[noreturn]] inline void rocshmem_global_exit(int status) { belfry::detail::exit_job(status); }

inline void* rocshmem_malloc(std::size_t size) {
  return belfry::detail::current_pe().allocate_bytes(size);
}
inline void rocshmem_free(void* ptr) { belfry::detail::current_pe().free(ptr); }

inline namespace BELFRY_PLATFORM {

BELFRY_HD inline int rocshmem_my_pe() { return belfry::detail::my_pe(); }
BELFRY_HD inline int rocshmem_n_pes() { return belfry::detail::n_pes(); }

// A work-group has nothing to set up or tear down.
BELFRY_HD inline void rocshmem_wg_init() {}
BELFRY_HD inline void rocshmem_wg_finalize() {}

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem

// rocSHMEM's header brings in MPI's, and programs that use no MPI rely on it to abort.
#if !defined(MPI_VERSION)
enum MPI_Comm { MPI_COMM_WORLD };
[[noreturn]] inline int MPI_Abort(MPI_Comm /*comm*/, int status) {
  belfry::detail::exit_job(status);
}
#endif
