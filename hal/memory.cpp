#include "hal/memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>
#include <system_error>
#include <utility>

#include <belfry/hal/error.hpp>

#include "hal/cpu/include/hip/hip_runtime_api.h"

#include "hal/scheduler.hpp"

namespace belfry::hal {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

std::span<std::byte> map(int descriptor, std::size_t offset, std::size_t bytes,
                         std::size_t alignment) {
  constexpr int unbacked = MAP_NORESERVE | MAP_PRIVATE | MAP_ANONYMOUS;
  const std::size_t length = round_up(bytes, page_bytes);
  const std::size_t slack = alignment - page_bytes;
  void* area = slack == 0 ? nullptr : mmap(nullptr, length + slack, PROT_NONE, unbacked, -1, 0);
  if (area != MAP_FAILED) {
    const std::size_t skip = -reinterpret_cast<std::uintptr_t>(area) & (alignment - 1);
    std::byte* base = static_cast<std::byte*>(area) + skip;
    if (skip != 0) munmap(area, skip);
    if (skip != slack) munmap(base + length, slack - skip);
    area = mmap(base, length, PROT_READ | PROT_WRITE,
                (slack == 0 ? 0 : MAP_FIXED) | (descriptor < 0 ? unbacked : MAP_SHARED), descriptor,
                static_cast<off_t>(offset));
    if (area != MAP_FAILED) return {static_cast<std::byte*>(area), bytes};
  }
  throw Error(fmt::format("cannot map {} bytes: {}. Lower the heap size or raise `ulimit -v`",
                          bytes, last_error()));
}

// calloc leaves large arrays untouched, but aligns too little for words that have a cache line to
// themselves. The block's own address is kept just below the aligned one.
constexpr std::size_t line_bytes = 128;

void* allocate_on_host(int /*device*/, std::size_t bytes) {
  void* block = std::calloc(bytes + line_bytes, 1);
  if (block == nullptr) throw std::bad_alloc();
  const std::size_t skip = line_bytes - reinterpret_cast<std::uintptr_t>(block) % line_bytes;
  std::byte* aligned = static_cast<std::byte*>(block) + skip;
  std::memcpy(aligned - sizeof block, static_cast<const void*>(&block), sizeof block);
  return aligned;
}

void release_on_host(void* memory) noexcept {
  void* block = nullptr;
  std::memcpy(static_cast<void*>(&block), static_cast<std::byte*>(memory) - sizeof block,
              sizeof block);
  std::free(block);
}

const GpuCalls& calls_of(const Processor& processor) {
  return processor.calls != nullptr ? *processor.calls : emulated_gpu_calls();
}

}  // namespace

const GpuCalls& emulated_gpu_calls() {
  static constexpr GpuCalls table{
      .emulated = true,
      .current_device = [] { return 0; },
      .allocate = allocate_on_host,
      .release = release_on_host,
      .pin = [](int, void*, std::size_t) {},
      .unpin = [](void*) noexcept {},
      .copy = [](int, void* to, const void* from,
                 std::size_t bytes) { std::memcpy(to, from, bytes); },
      .synchronize = [](int) noexcept { static_cast<void>(hipDeviceSynchronize()); },
      .has_host_atomics = [](int) { return true; },
      .clear = [](int, void* memory, std::size_t bytes) { std::memset(memory, 0, bytes); },
      .is_gpu_memory = nullptr,
      .name_of = nullptr,
      .open = nullptr,
      .close = nullptr,
      .update = nullptr,
  };
  return table;
}

Mapping Mapping::take_spare(const Spares::Kind& kind) {
  Mapping mapping;
  if (Spares* spares = current_task().spares) {
    mapping.spares_ = spares->shared_from_this();
    mapping.kind_ = kind;
    if (std::byte* area = spares->take(kind)) mapping.bytes_ = {area, kind.bytes};
    mapping.was_used_ = !mapping.bytes_.empty();
  }
  return mapping;
}

Mapping Mapping::create(std::size_t bytes, bool shared, std::size_t alignment) {
  Mapping mapping = shared ? Mapping{} : take_spare({Spares::Use::zeroed, bytes, alignment});
  if (shared) {
    mapping.descriptor_ = memfd_create("belfry", MFD_CLOEXEC);
    if (mapping.descriptor_ < 0 || fchmod(mapping.descriptor_, S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(mapping.descriptor_, static_cast<off_t>(bytes)) != 0) {
      throw Error(fmt::format("cannot create {} bytes of shared memory: {}", bytes, last_error()));
    }
  }
  if (mapping.bytes_.empty()) mapping.bytes_ = map(mapping.descriptor_, 0, bytes, alignment);
  return mapping;
}

Mapping Mapping::reuse(const Spares::Kind& kind) {
  Mapping mapping = take_spare(kind);
  if (mapping.bytes_.empty()) mapping.bytes_ = map(-1, 0, kind.bytes, page_bytes);
  return mapping;
}

Mapping Mapping::reuse_for_stacks(const Spares::Kind& kind) {
  Mapping mapping = take_spare(kind);
  if (!mapping.bytes_.empty()) return mapping;
  mapping.bytes_ = map(-1, 0, kind.bytes, page_bytes);
  mprotect(mapping.data(), page_bytes, PROT_NONE);
  madvise(mapping.data(), mapping.size(), MADV_NOHUGEPAGE);
  return mapping;
}

Mapping Mapping::attach(SharedName name, std::size_t offset, std::size_t bytes) {
  const std::string path = fmt::format("/proc/{}/fd/{}", name.process, name.descriptor);
  Mapping opened;
  opened.descriptor_ = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (opened.descriptor_ < 0) {
    const std::string reason = last_error();
    // Most likely the peer has just died. That is the first cause, which its launcher will name.
    Event never;
    const auto patience = scheduler().now() + std::chrono::seconds{1};
    for (auto now = scheduler().now(); now < patience; now = scheduler().now()) {
      scheduler().wait(never, 0, patience - now);
    }
    throw Error(fmt::format(
        "cannot open a peer's shared memory at {}: {}. The PEs must be running as one user, in "
        "one PID namespace",
        path, reason));
  }
  // The mapping outlives the descriptor, of which a large job would run out.
  Mapping mapping;
  mapping.bytes_ = map(opened.descriptor_, offset, bytes, page_bytes);
  return mapping;
}

Mapping::Mapping(Mapping&& other) noexcept { *this = std::move(other); }

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  std::swap(descriptor_, other.descriptor_);
  std::swap(spares_, other.spares_);
  std::swap(kind_, other.kind_);
  std::swap(was_used_, other.was_used_);
  std::swap(pins_, other.pins_);
  return *this;
}

Mapping::~Mapping() {
  pins_.clear();
  if (descriptor_ >= 0) close(descriptor_);
  if (bytes_.empty()) return;
  if (spares_) {
    spares_->keep(kind_, bytes_.data());
  } else {
    munmap(bytes_.data(), bytes_.size());
  }
}

SharedName Mapping::name() const { return {getpid(), descriptor_}; }

void Mapping::pin(const Processor& processor, std::size_t offset, std::size_t bytes) {
  if (!processor.is_real_gpu()) return;
  spares_.reset();  // Kernels that outlive a failed job may still write to it.
  processor.calls->pin(processor.device, data() + offset, bytes);
  pins_.emplace_back(data() + offset, processor.calls->unpin);
}

DeviceBytes::DeviceBytes(const Processor& processor, std::size_t bytes) : processor_(processor) {
  if (bytes == 0) return;
  const GpuCalls& calls = calls_of(processor);
  memory_ = {calls.allocate(processor.device, bytes), calls.release};
}

void DeviceBytes::copy(void* to, const void* from, std::size_t bytes) const {
  copy_with(processor_, to, from, bytes);
}

void copy_with(const Processor& processor, void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) calls_of(processor).copy(processor.device, to, from, bytes);
}

void clear_with(const Processor& processor, void* memory, std::size_t bytes) {
  if (bytes != 0) calls_of(processor).clear(processor.device, memory, bytes);
}

void store_with(const Processor& processor, std::uint64_t* word, std::uint64_t value) {
  if (processor.is_real_gpu()) {
    copy_with(processor, word, &value, sizeof value);
  } else {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
  }
}

}  // namespace belfry::hal
