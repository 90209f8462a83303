// The library that `belfry vnic` preloads takes over the calls by which RDMA software finds and
// drives a device, and passes on all others untouched.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <string_view>

namespace belfry::sim::vnic {

/// The definition that `Own` hides. Threads may race to look it up, and find the same.
template <auto Own>
auto hidden(const char* name) {
  static constinit std::atomic<void*> found{nullptr};
  if (found == nullptr) found = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(Own)>(found.load());
}

/// Opens a file of /dev/infiniband that is known to exist, as the open system call would.
int open_device_file(std::string_view name, int flags);
/// Whether software has mapped a UAR page there.
bool is_in_uar_page(const void* address);

}  // namespace belfry::sim::vnic

// The C library's headers declare the functions with their own parameter names and attributes, and
// may define them inline, so ours get their symbols by label.
#define BELFRY_INTERPOSE(result, name, ...)  \
  result own_##name(__VA_ARGS__) asm(#name); \
  result own_##name(__VA_ARGS__)
#define BELFRY_HIDDEN(name) hidden<own_##name>(#name)
