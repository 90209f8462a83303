// NVSHMEM's names for starting a PE, for queries, for the heap and for launching kernels.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>

#include <belfry/detail/current_pe.hpp>
#include <belfry/detail/program_calls.hpp>
#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/gpu/cooperative_launch.hpp>
#include <belfry/hal/gpu/kernel_root.hpp>
#include <belfry/rendezvous.hpp>
#include <nvshmem/detail/generate.hpp>

#undef nvshmem_query_thread  // See <belfry/header_guard.h>.

namespace belfry::detail {

[[maybe_unused]] static const bool nvshmem_unit_registered =
    register_unit({calls_with_self_test, hal::set_kernel_root});

/// What NVSHMEM aligns every symmetric object to.
constexpr std::size_t nvshmem_alignment = 512;

/// Shows the reason for a failure, and gives `failure`.
template <class Action>
int status_of_attempt(nvshmemx_status failure, const Action& action) {
  return attempt(action) ? NVSHMEMX_SUCCESS : failure;
}

inline int refuse_nvshmem_module() {
  return status_of_attempt(NVSHMEMX_ERROR_NOT_SUPPORTED, [] {
    throw Error(
        "kernels of a loaded module cannot call NVSHMEM; link them into the program or into a "
        "shared library");
  });
}

/// As in NVSHMEM, a failure to start ends the process.
inline void start_with_attributes(unsigned int flags, const nvshmemx_init_attr_t* attr) {
  if (flags == 0 || flags == NVSHMEMX_INIT_WITH_SHMEM) {
    start_nvshmem_pe();
  } else if (flags == NVSHMEMX_INIT_WITH_MPI_COMM) {
    start_nvshmem_pe_on_mpi(attr == nullptr ? nullptr : attr->mpi_comm);
  } else if (flags != NVSHMEMX_INIT_WITH_UNIQUEID) {
    hal::die_on_host("the flags of nvshmemx_init_attr must name at most one way to start");
  } else if (attr == nullptr || attr->args.uid_args.id == nullptr) {
    hal::die_on_host("there is no unique ID to start by; call nvshmemx_set_attr_uniqueid_args");
  } else {
    const nvshmemx_uniqueid_args_t& given = attr->args.uid_args;
    start_nvshmem_pe(Invitation{hal::bit_cast<UniqueId>(*given.id), given.myrank, given.nranks});
  }
}

}  // namespace belfry::detail

namespace belfry::nvshmem {
inline namespace BELFRY_PLATFORM {

inline void nvshmem_init() { detail::start_nvshmem_pe(); }
inline void nvshmem_query_thread(int* provided) { *provided = NVSHMEM_THREAD_MULTIPLE; }
inline int nvshmem_init_thread(int /*requested*/, int* provided) {
  nvshmem_init();
  nvshmem_query_thread(provided);
  return NVSHMEMX_SUCCESS;
}
inline int nvshmemx_init_attr(unsigned int flags, nvshmemx_init_attr_t* attr) {
  detail::start_with_attributes(flags, attr);
  return NVSHMEMX_SUCCESS;
}
inline int nvshmemx_hostlib_init_attr(unsigned int flags, nvshmemx_init_attr_t* attr) {
  return nvshmemx_init_attr(flags, attr);
}
inline int nvshmemx_init_status() {
  if (detail::awaits_gpu_choice()) return NVSHMEM_STATUS_IS_BOOTSTRAPPED;
  return detail::has_current_pe() ? NVSHMEM_STATUS_IS_INITIALIZED : NVSHMEM_STATUS_NOT_INITIALIZED;
}
inline void nvshmem_finalize() { detail::finish_current_pe(); }
inline void nvshmemx_hostlib_finalize() { nvshmem_finalize(); }
BELFRY_API_FUNCTION(BELFRY_HD void, nvshmem_global_exit, (int status),
                    { detail::exit_from_either_side(status); })

inline int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* uniqueid) {
  if (uniqueid == nullptr) return NVSHMEMX_ERROR_INVALID_VALUE;
  return detail::status_of_attempt(NVSHMEMX_ERROR_INTERNAL, [&] {
    *uniqueid = hal::bit_cast<nvshmemx_uniqueid_t>(make_unique_id());
  });
}
/// `attr` keeps the address of `uniqueid`.
inline int nvshmemx_set_attr_uniqueid_args(int myrank, int nranks,
                                           const nvshmemx_uniqueid_t* uniqueid,
                                           nvshmemx_init_attr_t* attr) {
  if (uniqueid == nullptr || attr == nullptr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attr->args.uid_args = {0, const_cast<nvshmemx_uniqueid_t*>(uniqueid), myrank, nranks};
  return NVSHMEMX_SUCCESS;
}
inline int nvshmemx_set_attr_mpi_comm_args(void* mpi_comm, nvshmemx_init_attr_t* attr) {
  if (attr == nullptr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attr->mpi_comm = mpi_comm;
  return NVSHMEMX_SUCCESS;
}

BELFRY_HD inline int nvshmem_my_pe() { return detail::my_pe(); }
BELFRY_HD inline int nvshmem_n_pes() { return detail::n_pes(); }
BELFRY_HD inline void nvshmem_info_get_version(int* major, int* minor) {
  *major = NVSHMEM_MAJOR_VERSION;
  *minor = NVSHMEM_MINOR_VERSION;
}
BELFRY_HD inline void nvshmem_info_get_name(char* name) {
  __builtin_memcpy(name, NVSHMEM_VENDOR_STRING, sizeof NVSHMEM_VENDOR_STRING);
}
BELFRY_HD inline void nvshmemx_vendor_get_version_info(int* major, int* minor, int* patch) {
  *major = NVSHMEM_VENDOR_MAJOR_VERSION;
  *minor = NVSHMEM_VENDOR_MINOR_VERSION;
  *patch = NVSHMEM_VENDOR_PATCH_VERSION;
}

inline void* nvshmem_malloc(std::size_t size) {
  return detail::current_pe().allocate_bytes(size, detail::nvshmem_alignment);
}
inline void* nvshmem_calloc(std::size_t count, std::size_t size) {
  return detail::current_pe().allocate_zeroed(count, size, detail::nvshmem_alignment);
}
inline void* nvshmem_align(std::size_t alignment, std::size_t size) {
  return detail::current_pe().allocate_bytes(size, alignment);
}
inline void* nvshmem_realloc(void* ptr, std::size_t size) {
  return detail::current_pe().reallocate(ptr, size);
}
inline void nvshmem_free(void* ptr) { detail::current_pe().free(ptr); }
/// The address is for kernels, even if the host asks.
BELFRY_API_FUNCTION(BELFRY_HD void*, nvshmem_ptr, (const void* ptr, int pe),
                    { return detail::kernel_ptr(BelfryApi::context(), ptr, pe); })
/// Always null, as in NVSHMEM on a machine without multicast.
BELFRY_HD inline void* nvshmemx_mc_ptr(nvshmem_team_t /*team*/, const void* /*ptr*/) {
  return nullptr;
}

inline int nvshmemx_buffer_register(void* addr, std::size_t length) {
  return detail::status_of_attempt(NVSHMEMX_ERROR_INVALID_VALUE,
                                   [&] { detail::current_pe().register_buffer(addr, length); });
}
inline int nvshmemx_buffer_unregister(void* addr) {
  return detail::status_of_attempt(NVSHMEMX_ERROR_INVALID_VALUE,
                                   [&] { detail::current_pe().unregister_buffer(addr); });
}
inline void nvshmemx_buffer_unregister_all() { detail::current_pe().unregister_buffers(); }
/// Gives `buffer`, which is then symmetric, or null on every PE.
inline void* nvshmemx_buffer_register_symmetric(void* buffer, std::size_t size, int /*flags*/) {
  return detail::attempt([&] { detail::current_pe().register_symmetric(buffer, size); }) ? buffer
                                                                                         : nullptr;
}
inline int nvshmemx_buffer_unregister_symmetric(void* buffer, std::size_t /*size*/) {
  return detail::status_of_attempt(NVSHMEMX_ERROR_INVALID_VALUE,
                                   [&] { detail::current_pe().unregister_symmetric(buffer); });
}

inline int nvshmemx_collective_launch(const void* func, dim3 grid, dim3 block, void** args,
                                      std::size_t shared_bytes, hipStream_t stream) {
  detail::current_pe();  // The kernel needs the PE to have started.
  return detail::status_of_attempt(NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED, [&] {
    hal::launch_resident(func, grid, block, args, shared_bytes, stream);
  });
}
inline int nvshmemx_collective_launch_query_gridsize(const void* func, dim3 block, void** /*args*/,
                                                     std::size_t shared_bytes, int* gridsize) {
  return detail::status_of_attempt(NVSHMEMX_ERROR_INTERNAL, [&] {
    *gridsize = hal::most_resident_blocks(func, block, shared_bytes);
  });
}

// These four print a message and fail. They exist because programs name them on paths that they
// seldom take.
inline int nvshmemx_cumodule_init(void* /*module*/) { return detail::refuse_nvshmem_module(); }
inline int nvshmemx_cumodule_finalize(void* /*module*/) { return detail::refuse_nvshmem_module(); }
inline int nvshmemx_culibrary_init(void* /*library*/) { return detail::refuse_nvshmem_module(); }
inline int nvshmemx_culibrary_finalize(void* /*library*/) {
  return detail::refuse_nvshmem_module();
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::nvshmem
