// A card's UAR page is I/O memory, and stacks tell the GPU's driver so when they map it for their
// kernels. Ours is ordinary memory, which the driver then refuses, so the flag is taken off.
//
// CUDA's runtime is often linked statically, and gets the driver's functions by dlsym() and
// cuGetProcAddress(). Those are the only places where the call can be reached.
#include <cstddef>
#include <cstdint>

#include "sim/vnic/preload/interpose.hpp"

#ifdef __x86_64__

namespace belfry::sim::vnic {
namespace {

using Lookup = void* (*)(void* library, const char* name);

/// Sanitizers look symbols up before they are ready for any call that they take over.
Lookup real_lookup() {
  static constinit std::atomic<void*> found{nullptr};
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  return reinterpret_cast<Lookup>(found.load());
}

/// The driver's function that `Own` stands in for.
template <auto Own>
constinit std::atomic<void*> driver_function{nullptr};

template <auto Own>
void* in_place_of(void* function) {
  driver_function<Own> = function;
  return reinterpret_cast<void*>(Own);
}

int register_host_memory(void* address, std::size_t bytes, unsigned flags) {
  constexpr unsigned io_memory = 0x04;  // CU_MEMHOSTREGISTER_IOMEMORY
  if ((flags & io_memory) != 0 && is_in_uar_page(address)) flags &= ~io_memory;
  const auto real = reinterpret_cast<decltype(&register_host_memory)>(
      driver_function<register_host_memory>.load());
  return real(address, bytes, flags);
}

/// Version 1 has no `status`, and does not look at the register that would hold it.
template <int Version>
int get_function(const char* name, void** function, int cuda_version, std::uint64_t flags,
                 void* status) {
  const auto real = reinterpret_cast<decltype(&get_function<Version>)>(
      driver_function<get_function<Version>>.load());
  const int result = real(name, function, cuda_version, flags, status);
  if (result != 0 || *function == nullptr) return result;
  if (name == std::string_view("cuMemHostRegister")) {
    *function = in_place_of<register_host_memory>(*function);
  } else if (name == std::string_view("cuGetProcAddress")) {
    *function = cuda_version >= 12000 ? in_place_of<get_function<2>>(*function)
                                      : in_place_of<get_function<1>>(*function);
  }
  return result;
}

void* look_up_in_library(void* library, const char* name) {
  void* const function = real_lookup()(library, name);
  if (function == nullptr) return nullptr;
  const std::string_view wanted = name;
  if (wanted == "cuGetProcAddress") return in_place_of<get_function<1>>(function);
  if (wanted == "cuGetProcAddress_v2") return in_place_of<get_function<2>>(function);
  return wanted == "cuMemHostRegister_v2" ? in_place_of<register_host_memory>(function) : function;
}

}  // namespace

[[gnu::used, gnu::visibility("hidden")]] Lookup choose_lookup(void* library) asm(
    "belfry_choose_lookup");
Lookup choose_lookup(void* library) {
  return library == RTLD_NEXT || library == RTLD_DEFAULT ? real_lookup() : look_up_in_library;
}

// With those two handles the answer depends on who calls, so this must jump and not call.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  endbr64
  push %rdi
  push %rsi
  push %rsi
  call belfry_choose_lookup
  pop %rsi
  pop %rsi
  pop %rdi
  jmp *%rax
  .size dlsym, . - dlsym
  .popsection
)");

}  // namespace belfry::sim::vnic

#endif
