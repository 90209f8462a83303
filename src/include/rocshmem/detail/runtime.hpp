// rocSHMEM's names for queries, unique IDs and the heap. The calls that start a PE are in mpi.hpp.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstring>

#include <belfry/detail/current_pe.hpp>
#include <belfry/detail/program_calls.hpp>
#include <belfry/hal/gpu/kernel_root.hpp>
#include <belfry/rendezvous.hpp>
#include <rocshmem/detail/generate.hpp>

#undef rocshmem_query_thread  // See <belfry/header_guard.h>.

namespace rocshmem {

namespace detail {
[[maybe_unused]] static const bool unit_registered =
    belfry::detail::register_unit({belfry::detail::calls_with_self_test, set_unit_root});
}

inline int rocshmem_get_uniqueid(rocshmem_uniqueid_t* uid) {
  return detail::status_of(uid != nullptr &&
                           belfry::detail::attempt([&] { *uid = belfry::make_unique_id(); }));
}

inline int rocshmem_set_attr_uniqueid_args(int rank, int nranks, const rocshmem_uniqueid_t* uid,
                                           rocshmem_init_attr_t* attr) {
  if (uid == nullptr || attr == nullptr) return ROCSHMEM_ERROR;
  *attr = {rank, nranks, *uid, nullptr};
  return ROCSHMEM_SUCCESS;
}

inline void rocshmem_finalize() { belfry::detail::finish_current_pe(); }
[[noreturn]] inline void rocshmem_global_exit(int status) { belfry::detail::exit_job(status); }

inline void rocshmem_dump_stats() { belfry::detail::current_pe().print_stats(); }
inline void rocshmem_reset_stats() { belfry::detail::current_pe().reset_stats(); }

inline void rocshmem_info_get_version(int* major, int* minor) {
  *major = ROCSHMEM_MAJOR_VERSION;
  *minor = ROCSHMEM_MINOR_VERSION;
}
inline void rocshmem_info_get_name(char* name) {
  static_assert(sizeof ROCSHMEM_VENDOR_STRING <= ROCSHMEM_MAX_NAME_LEN);
  std::memcpy(name, ROCSHMEM_VENDOR_STRING, sizeof ROCSHMEM_VENDOR_STRING);
}
inline void rocshmem_vendor_get_version_info(int* major, int* minor, int* patch) {
  *major = ROCSHMEM_VENDOR_MAJOR_VERSION;
  *minor = ROCSHMEM_VENDOR_MINOR_VERSION;
  *patch = ROCSHMEM_VENDOR_PATCH_VERSION;
}

inline void* rocshmem_malloc(std::size_t size) {
  return belfry::detail::current_pe().allocate_bytes(size);
}
inline void* rocshmem_calloc(std::size_t count, std::size_t size) {
  return belfry::detail::current_pe().allocate_zeroed(count, size);
}
inline void* rocshmem_align(std::size_t alignment, std::size_t size) {
  return belfry::detail::current_pe().allocate_bytes(alignment < sizeof(void*) ? 0 : size,
                                                     alignment);
}
inline void rocshmem_free(void* ptr) { belfry::detail::current_pe().free(ptr); }

inline int rocshmem_buffer_register(void* buffer, std::size_t size) {
  return detail::status_of(
      belfry::detail::attempt([&] { belfry::detail::current_pe().register_buffer(buffer, size); }));
}
inline int rocshmem_buffer_unregister(void* buffer) {
  return detail::status_of(
      belfry::detail::attempt([&] { belfry::detail::current_pe().unregister_buffer(buffer); }));
}
inline void rocshmem_buffer_unregister_all() { belfry::detail::current_pe().unregister_buffers(); }

/// Gives `buffer`, which is then symmetric, or null on every PE.
inline void* rocshmem_buffer_register_symmetric(void* buffer, std::size_t size) {
  const auto action = [&] { belfry::detail::current_pe().register_symmetric(buffer, size); };
  return belfry::detail::attempt(action) ? buffer : nullptr;
}
inline int rocshmem_buffer_unregister_symmetric(void* buffer) {
  return detail::status_of(
      belfry::detail::attempt([&] { belfry::detail::current_pe().unregister_symmetric(buffer); }));
}

inline namespace BELFRY_PLATFORM {

/// IPC if every PE is on one node, and otherwise GDA.
inline BackendType rocshmem_query_backend_type() {
  const belfry::Context context(belfry::detail::current_pe().default_context());
  return context.n_pes(belfry::Team::shared()) == context.n_pes() ? BackendType::IPC_BACKEND
                                                                  : BackendType::GDA_BACKEND;
}
inline BackendType get_backend_type() { return rocshmem_query_backend_type(); }

/// What a kernel of a separately loaded module may assign to ROCSHMEM_CTX_DEFAULT.ctx_opaque.
inline void* rocshmem_get_device_ctx() { return detail::Handles::device_default(); }

/// `Module` is hipModule_t, which not every platform has.
template <class Module>
int rocshmem_hipmodule_init(Module module, hipStream_t stream = nullptr) {
  const void* root = belfry::detail::current_pe().default_context().kernel;
  return detail::status_of(belfry::hal::set_module_root(module, stream, root));
}

BELFRY_HD inline int rocshmem_my_pe() { return belfry::detail::my_pe(); }
BELFRY_HD inline int rocshmem_n_pes() { return belfry::detail::n_pes(); }
BELFRY_HD inline void rocshmem_query_thread(int* provided) { *provided = ROCSHMEM_THREAD_MULTIPLE; }

/// The address is for kernels, even if the host asks.
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD void*, rocshmem_ptr, (const void* dest, int pe),
                         { return belfry::detail::kernel_ptr(BelfryApi::context(), dest, pe); })

// A work-group has nothing to set up or tear down.
BELFRY_HD inline void rocshmem_wg_init() {}
BELFRY_HD inline void rocshmem_wg_init_thread(int /*requested*/, int* provided) {
  rocshmem_query_thread(provided);
}
BELFRY_HD inline void rocshmem_wg_finalize() {}

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
