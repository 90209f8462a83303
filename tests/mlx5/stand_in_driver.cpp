#include "tests/mlx5/stand_in_driver.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <map>
#include <mutex>
#include <new>
#include <optional>

namespace belfry::test::stand_in {
namespace {

/// No other file of a test has just these.
constexpr int seals = F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;

struct Allocation {
  std::uintptr_t start;
  std::size_t bytes;
  int file;
};

std::mutex mutex;

/// By start. The virtual device's thread outlives main().
std::map<std::uintptr_t, Allocation>& allocations() {
  static auto* all = new std::map<std::uintptr_t, Allocation>;
  return *all;
}

std::optional<Allocation> find(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const std::scoped_lock lock(mutex);
  const auto after = allocations().upper_bound(address);
  if (after == allocations().begin()) return std::nullopt;
  const Allocation& found = std::prev(after)->second;
  return address - found.start < found.bytes ? std::optional(found) : std::nullopt;
}

}  // namespace

void* allocate(std::size_t bytes, bool host_reaches) {
  const int file = memfd_create("stand-in GPU", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (ftruncate(file, static_cast<off_t>(bytes)) != 0 || fcntl(file, F_ADD_SEALS, seals) != 0) {
    throw std::bad_alloc();
  }
  void* memory =
      mmap(nullptr, bytes, PROT_WRITE | (host_reaches ? PROT_READ : 0), MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  const auto start = reinterpret_cast<std::uintptr_t>(memory);
  const std::scoped_lock lock(mutex);
  allocations()[start] = {start, bytes, file};
  return memory;
}

void release(void* memory) {
  const std::scoped_lock lock(mutex);
  const Allocation released =
      allocations().extract(reinterpret_cast<std::uintptr_t>(memory)).mapped();
  munmap(memory, released.bytes);
  close(released.file);
}

bool owns(const void* pointer) { return find(pointer).has_value(); }

hal::DmaBuffer export_memory(const void* memory) {
  const std::optional<Allocation> found = find(memory);
  if (!found) return {};
  return {dup(found->file), reinterpret_cast<std::uintptr_t>(memory) - found->start};
}

}  // namespace belfry::test::stand_in

namespace {

constexpr int invalid_value = 1;
constexpr int invalid_context = 201;

thread_local int contexts_pushed = 0;

/// A copy is made only when its stream is waited for.
struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
} queued;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are the names of CUDA and of the C library.
extern "C" {

/// The part of a GPU's driver that is in the kernel.
int fstatfs(int descriptor, struct statfs* status) noexcept {  // NOLINT(readability-inconsistent-*)
  const auto result = static_cast<int>(syscall(SYS_fstatfs, descriptor, status));
  if (result == 0 && fcntl(descriptor, F_GET_SEALS) == belfry::test::stand_in::seals) {
    status->f_type = DMA_BUF_MAGIC;
  }
  return result;
}

int cuPointerGetAttribute(int* value, int attribute, const void* pointer) {
  constexpr int memory_type = 2;
  constexpr int device_memory = 2;
  *value = attribute == memory_type ? device_memory : 0;
  return belfry::test::stand_in::owns(pointer) ? 0 : invalid_value;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuCtxCreate_v2(void** context, unsigned /*flags*/, int /*device*/) {
  *context = &queued;
  ++contexts_pushed;
  return 0;
}

/// As the driver does, it refuses to take ordinary memory for I/O memory.
int cuMemHostRegister_v2(void* /*address*/, std::size_t /*bytes*/, unsigned flags) {
  return (flags & 0x04) != 0 ? 1 : 0;
}

int cuGetProcAddress_v2(const char* /*name*/, void** function, int /*version*/,
                        std::uint64_t /*flags*/, void* /*status*/) {
  *function = reinterpret_cast<void*>(cuMemHostRegister_v2);
  return 0;
}

int cuCtxPushCurrent_v2(void* context) {
  ++contexts_pushed;
  return context == &queued ? 0 : invalid_context;
}

int cuCtxPopCurrent_v2(void** /*context*/) { return contexts_pushed-- > 0 ? 0 : invalid_context; }

int cuThreadExchangeStreamCaptureMode(int* /*mode*/) { return 0; }

int cuStreamCreateWithPriority(void** stream, unsigned /*flags*/, int /*priority*/) {
  *stream = &queued;
  return contexts_pushed > 0 ? 0 : invalid_context;
}

int cuMemAllocHost_v2(void** memory, std::size_t bytes) {
  *memory = std::malloc(bytes);  // NOLINT(cppcoreguidelines-no-malloc): it is never freed.
  return contexts_pushed > 0 ? 0 : invalid_context;
}

int cuMemcpyAsync(void* to, const void* from, std::size_t bytes, void* /*stream*/) {
  queued = {to, from, bytes};
  return contexts_pushed > 0 ? 0 : invalid_context;
}

int cuStreamSynchronize(void* /*stream*/) {
  std::memmove(queued.to, queued.from, queued.bytes);
  queued.bytes = 0;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
