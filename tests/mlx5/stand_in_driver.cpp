#include "tests/mlx5/stand_in_driver.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <map>
#include <mutex>
#include <new>
#include <optional>
#include <thread>
#include <vector>

#include "hal/gpu/cuda/driver.hpp"

namespace belfry::test::stand_in {
namespace {

/// No other file of a test has just these.
constexpr int seals = F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;

struct Allocation {
  std::uintptr_t start;
  std::size_t bytes;
  int file;
  Owner owner;
};

std::mutex mutex;
std::atomic<bool> program_locked{false};
std::atomic<int> program_streams{0};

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

void* allocate(std::size_t bytes, bool host_reaches, Owner owner) {
  const int file = memfd_create("stand-in GPU", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (ftruncate(file, static_cast<off_t>(bytes)) != 0 || fcntl(file, F_ADD_SEALS, seals) != 0) {
    throw std::bad_alloc();
  }
  void* memory =
      mmap(nullptr, bytes, PROT_WRITE | (host_reaches ? PROT_READ : 0), MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  const auto start = reinterpret_cast<std::uintptr_t>(memory);
  const std::scoped_lock lock(mutex);
  allocations()[start] = {start, bytes, file, owner};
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

ProgramLock::ProgramLock(bool held) { program_locked = held; }

ProgramLock::~ProgramLock() {
  program_locked = false;
  while (program_streams != 0) std::this_thread::yield();
}

Counts& counts() {
  static Counts all;
  return all;
}

namespace {

using hal::cuda_driver::Memcpy2D;
using hal::cuda_driver::MemoryType;
using hal::cuda_driver::PointerAttribute;

constexpr int invalid_value = 1;
constexpr int invalid_context = 201;

int program_context;
int engine_context;
thread_local std::vector<void*> contexts;

bool in_context(const int& context) { return !contexts.empty() && contexts.back() == &context; }

bool is_the_programs(const void* pointer) {
  const std::optional<Allocation> found = find(pointer);
  return found && found->owner == Owner::program;
}

void await_program_lock() {
  while (program_locked) std::this_thread::yield();
}

/// Its copies are made only when it is waited for.
struct Stream {
  struct Copy {
    void* to;
    const void* from;  ///< If it is null, `value` has the bytes.
    std::size_t bytes;
    std::uint64_t value = 0;
  };

  int add(const Copy& copy) {
    if (contexts.empty()) return invalid_context;
    const std::size_t unit = std::min(std::bit_ceil(copy.bytes), sizeof(std::uint64_t));
    if (owns(copy.to) && (reinterpret_cast<std::uintptr_t>(copy.to) | copy.bytes) % unit != 0)
      ++counts().torn_words;
    queued.push_back(copy);
    return 0;
  }

  std::vector<Copy> queued;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are the names of CUDA and of the C library.
extern "C" {

/// The part of a GPU's driver that is in the kernel.
int fstatfs(int descriptor, struct statfs* status) noexcept {  // NOLINT(readability-inconsistent-*)
  const auto result = static_cast<int>(syscall(SYS_fstatfs, descriptor, status));
  if (result == 0 && fcntl(descriptor, F_GET_SEALS) == seals) {
    status->f_type = DMA_BUF_MAGIC;
  }
  return result;
}

int cuPointerGetAttribute(void* value, PointerAttribute attribute, void* pointer) {
  if (!owns(pointer)) return invalid_value;
  switch (attribute) {
    case PointerAttribute::context:
      *static_cast<void**>(value) = is_the_programs(pointer) ? &program_context : nullptr;
      break;
    case PointerAttribute::memory_type:
      *static_cast<MemoryType*>(value) = MemoryType::device;
      break;
    case PointerAttribute::device_pointer: *static_cast<void**>(value) = pointer; break;
    case PointerAttribute::device_ordinal: *static_cast<int*>(value) = 0; break;
  }
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuCtxCreate_v2(void** context, unsigned /*flags*/, int /*device*/) {
  *context = contexts.emplace_back(&engine_context);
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
  contexts.push_back(context);
  return in_context(engine_context) || in_context(program_context) ? 0 : invalid_context;
}

int cuCtxPopCurrent_v2(void** /*context*/) {
  if (contexts.empty()) return invalid_context;
  contexts.pop_back();
  return 0;
}

int cuThreadExchangeStreamCaptureMode(int* /*mode*/) { return 0; }

int cuStreamCreateWithPriority(Stream** stream, unsigned /*flags*/, int /*priority*/) {
  if (in_context(program_context)) {
    ++program_streams;
    await_program_lock();
  }
  *stream = new Stream;
  return contexts.empty() ? invalid_context : 0;
}

int cuStreamDestroy_v2(Stream* stream) {
  delete stream;
  if (in_context(program_context)) --program_streams;
  return 0;
}

int cuMemHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  *memory = std::malloc(bytes);  // NOLINT(cppcoreguidelines-no-malloc): it is never freed.
  return contexts.empty() ? invalid_context : 0;
}

int cuMemcpyAsync(void* to, const void* from, std::size_t bytes, Stream* stream) {
  constexpr std::size_t longest_on_cores = 24 << 10;
  if (is_the_programs(to) || is_the_programs(from)) await_program_lock();
  if (owns(to) && (owns(from) || bytes <= longest_on_cores)) ++counts().on_cores;
  return stream->add({to, from, bytes});
}

int cuMemcpy2DAsync_v2(const Memcpy2D* copy, Stream* stream) {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  auto* to = reinterpret_cast<std::byte*>(copy->destination.device);
  const auto* from = reinterpret_cast<const std::byte*>(copy->source.device);
  // NOLINTEND(performance-no-int-to-ptr)
  if (is_the_programs(to) || is_the_programs(from)) await_program_lock();
  if (copy->height == 1) ++counts().on_cores;
  int status = 0;
  for (std::size_t row = copy->height; row-- > 0 && status == 0;) {
    status = stream->add({to + row * copy->destination.pitch, from + row * copy->source.pitch,
                          copy->width_in_bytes});
  }
  return status;
}

int cuStreamWriteValue32_v2(Stream* stream, void* to, std::uint32_t value, unsigned /*flags*/) {
  return stream->add({to, nullptr, sizeof value, value});
}

int cuStreamWriteValue64_v2(Stream* stream, void* to, std::uint64_t value, unsigned /*flags*/) {
  return stream->add({to, nullptr, sizeof value, value});
}

int cuModuleLoadData(void** module, const void* /*image*/) {
  *module = &engine_context;
  return in_context(engine_context) ? 0 : invalid_context;
}

int cuModuleGetFunction(void** function, void* module, const char* /*name*/) {
  *function = module;
  return 0;
}

/// The DMA engine's copy is the only kernel.
int cuLaunchKernel(void* /*function*/, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                   unsigned threads, unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/,
                   Stream* stream, void** arguments, void** /*extra*/) {
  ++counts().on_cores;
  const unsigned count = std::min(*static_cast<unsigned*>(arguments[2]), blocks * threads);
  return stream->add({*static_cast<void**>(arguments[0]), *static_cast<void**>(arguments[1]),
                      std::size_t{count} * *static_cast<unsigned*>(arguments[3])});
}

int cuStreamSynchronize(Stream* stream) {
  for (const Stream::Copy& copy : stream->queued)
    std::memmove(copy.to, copy.from != nullptr ? copy.from : &copy.value, copy.bytes);
  stream->queued.clear();
  return 0;
}

int cuGetErrorString(int /*status*/, const char** text) {
  *text = "refused by the stand-in";
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace belfry::test::stand_in
