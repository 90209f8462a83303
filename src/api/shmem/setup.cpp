// Starting and finishing, queries, and the heap.
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "src/api/shmem/announce.hpp"
#include "src/api/shmem/define.hpp"
#include "src/runtime/pe.hpp"

namespace belfry::shmem {

void end_job(const char* cause) { current_pe().pe().fail(cause); }

namespace {

int start(int* thread_level) {
  detail::start_current_pe();
  guarded(announce);
  pshmem_query_thread(thread_level);
  return 0;
}

/// Only the last of several nested calls frees anything. The others are barriers.
void finalize() {
  if (detail::has_several_users()) BELFRY_GUARDED(default_context().barrier());
  detail::finish_current_pe();
}

void start_until_exit() {
  static pid_t starter = 0;
  if (starter != 0) return;
  starter = getpid();
  start(nullptr);
  // Finishing is collective, so a PE that fails must not wait there, nor must a forked child.
  const auto finish = [](int status, void*) {
    if (status == EXIT_SUCCESS && getpid() == starter) detail::finish_current_pe();
  };
  if (on_exit(finish, nullptr) != 0) end_job("start_pes cannot register its exit handler");
}

void give(int* result, int value) {
  if (result != nullptr) *result = value;
}

bool is_pe(int pe) { return pe >= 0 && pe < current_pe().n_pes(); }

bool is_symmetric(const void* object) {
  return detail::locate_symmetric(*default_context().state().side, object, 0).region != nullptr;
}

}  // namespace

extern "C" {
BELFRY_DEFINE(void, shmem_init, (), static_cast<void>(start(nullptr)))
BELFRY_DEFINE(int, shmem_init_thread, (int, int* provided), start(provided))
BELFRY_DEFINE(void, shmem_query_thread, (int* provided), give(provided, SHMEM_THREAD_MULTIPLE))
BELFRY_DEFINE(void, shmem_query_initialized, (int* initialized),
              give(initialized, detail::has_current_pe() ? 1 : 0))
BELFRY_DEFINE(void, shmem_finalize, (), finalize())
BELFRY_DEFINE(void, start_pes, (int), start_until_exit())
BELFRY_DEFINE(void, shmem_pcontrol, (int, ...), void())

void pshmem_global_exit(int status) { detail::exit_job(status); }
[[gnu::weak, gnu::alias("pshmem_global_exit")]] void shmem_global_exit(int status);

BELFRY_DEFINE(int, shmem_my_pe, (), detail::current_rank())
BELFRY_DEFINE(int, shmem_n_pes, (), detail::current_size())
BELFRY_DEFINE(int, _my_pe, (), detail::current_rank())
BELFRY_DEFINE(int, _num_pes, (), detail::current_size())
BELFRY_DEFINE(int, shmem_pe_accessible, (int pe), is_pe(pe))
BELFRY_DEFINE(int, shmem_addr_accessible, (const void* addr, int pe),
              is_pe(pe) && is_symmetric(addr))
BELFRY_DEFINE(void*, shmem_ptr, (const void* dest, int pe),
              is_pe(pe) ? default_context().ptr(const_cast<void*>(dest), pe) : nullptr)
BELFRY_DEFINE(void, shmem_info_get_version, (int* major, int* minor),
              give(major, SHMEM_MAJOR_VERSION), give(minor, SHMEM_MINOR_VERSION))
BELFRY_DEFINE(void, shmem_info_get_name, (char* name),
              static_cast<void>(std::memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING)))

BELFRY_DEFINE(void*, shmem_malloc, (size_t bytes),
              BELFRY_GUARDED(current_pe().allocate_bytes(bytes)))
BELFRY_DEFINE(void*, shmem_malloc_with_hints, (size_t bytes, long), pshmem_malloc(bytes))
BELFRY_DEFINE(void*, shmem_calloc, (size_t count, size_t bytes),
              BELFRY_GUARDED(current_pe().allocate_zeroed(count, bytes)))
BELFRY_DEFINE(void*, shmem_align, (size_t alignment, size_t bytes),
              BELFRY_GUARDED(current_pe().allocate_bytes(bytes, alignment)))
BELFRY_DEFINE(void*, shmem_realloc, (void* ptr, size_t bytes),
              BELFRY_GUARDED(current_pe().reallocate(ptr, bytes)))
BELFRY_DEFINE(void, shmem_free, (void* ptr), BELFRY_GUARDED(current_pe().free(ptr)))
BELFRY_DEFINE(void*, shmalloc, (size_t bytes), pshmem_malloc(bytes))
BELFRY_DEFINE(void*, shmemalign, (size_t alignment, size_t bytes), pshmem_align(alignment, bytes))
BELFRY_DEFINE(void*, shrealloc, (void* ptr, size_t bytes), pshmem_realloc(ptr, bytes))
BELFRY_DEFINE(void, shfree, (void* ptr), pshmem_free(ptr))
}

}  // namespace belfry::shmem
