#include "hal/base/mapping.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "hal/base/scheduler.hpp"

namespace belfry::hal {
namespace {

constexpr int unbacked = MAP_NORESERVE | MAP_PRIVATE | MAP_ANONYMOUS;

std::string last_error() { return std::generic_category().message(errno); }

std::span<std::byte> map(int descriptor, std::size_t offset, std::size_t bytes,
                         std::size_t alignment) {
  const std::size_t length = round_up(bytes, page_bytes());
  const std::size_t slack = std::max(alignment, page_bytes()) - page_bytes();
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

std::span<std::byte> map_pages(std::size_t bytes) { return map(-1, 0, bytes, page_bytes()); }

/// Whether the range is set aside with no memory behind it. That is how AMD's driver keeps the
/// process from using a GPU's address for something else.
bool is_placeholder(const std::byte* start, std::size_t bytes) {
  auto next = reinterpret_cast<std::uintptr_t>(start);
  const std::uintptr_t end = next + bytes;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; next < end && std::getline(maps, line);) {
    std::uintptr_t low = 0;
    std::uintptr_t high = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> low >> dash >> high >> permissions;
    if (low <= next && next < high && permissions == "---p") next = high;
  }
  return next >= end;
}

[[noreturn]] void refuse_address(const Processor& gpu) {
  throw Error(fmt::format(
      "this GPU maps pinned host memory at an address of its own, which Belfry cannot use{}",
      gpu.calls->pins_may_move ? " here; try HSA_USE_SVM=0, or --heap-memory gpu" : ""));
}

}  // namespace

std::size_t page_bytes() { return static_cast<std::size_t>(getpagesize()); }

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

std::size_t largest_file_bytes() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

Mapping Mapping::create(std::size_t bytes, bool shared, std::size_t alignment) {
  if (shared && bytes > largest_file_bytes()) {
    throw Error(
        fmt::format("cannot create {} bytes of shared memory, since files are limited to {}; raise "
                    "`ulimit -f`, or lower --heap-size",
                    bytes, largest_file_bytes()));
  }
  Mapping mapping = shared ? Mapping{} : take_spare({Spares::Use::zeroed, bytes, alignment});
  mapping.shared_ = shared;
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

Mapping Mapping::pinned(const Processor& processor, std::size_t bytes, std::size_t alignment) {
  Mapping mapping = create(bytes, /*shared=*/false, alignment);
  mapping.pin(processor);
  return mapping;
}

Mapping Mapping::reuse(const Spares::Kind& kind) {
  Mapping mapping = take_spare(kind);
  if (mapping.bytes_.empty()) mapping.bytes_ = map_pages(kind.bytes);
  return mapping;
}

Mapping Mapping::reuse_for_stacks(const Spares::Kind& kind) {
  Mapping mapping = take_spare(kind);
  if (!mapping.bytes_.empty()) return mapping;
  mapping.bytes_ = map_pages(kind.bytes);
  mprotect(mapping.data(), page_bytes(), PROT_NONE);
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
  mapping.shared_ = true;
  mapping.bytes_ = map(opened.descriptor_, offset, bytes, page_bytes());
  return mapping;
}

Mapping::Mapping(Mapping&& other) noexcept { *this = std::move(other); }

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  std::swap(first_address_, other.first_address_);
  std::swap(shared_, other.shared_);
  std::swap(descriptor_, other.descriptor_);
  std::swap(spares_, other.spares_);
  std::swap(kind_, other.kind_);
  std::swap(was_used_, other.was_used_);
  std::swap(pins_, other.pins_);
  return *this;
}

Mapping::~Mapping() {
  // The GPU's address is its driver's, which unmaps it when the pin goes.
  if (has_moved()) bytes_ = {first_address_, size()};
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

std::byte* Mapping::add_pin(const Processor& gpu, std::size_t offset, std::size_t bytes) {
  spares_.reset();  // Kernels that outlive a failed job may still write to it.
  void* on_gpu = gpu.calls->pin(gpu.device, data() + offset, bytes);
  pins_.emplace_back(data() + offset, gpu.calls->unpin);
  return static_cast<std::byte*>(on_gpu);
}

void Mapping::pin(const Processor& processor) {
  if (!processor.is_real_gpu()) return;
  const bool may_move = processor.calls->pins_may_move;
  if (may_move && !shared_) {
    // Only shared pages can have two addresses.
    constexpr int flags = MAP_NORESERVE | MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap(data(), size(), PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) {
      throw Error(fmt::format("cannot map {} bytes for the GPU: {}", size(), last_error()));
    }
    shared_ = true;
    was_used_ = false;
  }
  std::byte* on_gpu = add_pin(processor, 0, size());
  if (on_gpu == data()) return;
  // With an old size of 0, mremap makes a second mapping of the same pages.
  if (!may_move || !is_placeholder(on_gpu, size()) ||
      mremap(data(), 0, size(), MREMAP_MAYMOVE | MREMAP_FIXED, on_gpu) == MAP_FAILED) {
    refuse_address(processor);
  }
  first_address_ = data();
  bytes_ = {on_gpu, size()};
}

void Mapping::pin_part(const Processor& processor, std::size_t offset, std::size_t bytes) {
  if (!processor.is_real_gpu()) return;
  if (add_pin(processor, offset, bytes) != data() + offset) refuse_address(processor);
}

}  // namespace belfry::hal
