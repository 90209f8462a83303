// The recycling allocator. Freeing GPU or pinned memory waits for every running kernel, which
// deadlocks if one of them is waiting for the caller. So freed blocks are kept and given out again.
//
// Nothing here knows of streams. A freed block can be given out again at once, to any thread, so
// free one only after the kernels, copies and transfers that use it have finished.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <string>
#include <type_traits>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/block_source.hpp>
#include <belfry/hal/gpu/gpu_blocks.hpp>

namespace belfry {

/// Thrown when a pool cannot allocate. Its text says what was asked for, and how much of that
/// memory the pool has in use.
class OutOfMemory : public std::bad_alloc {
 public:
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): the member only holds the text.
  explicit OutOfMemory(const std::string& text) : text_(text) {}
  [[nodiscard]] const char* what() const noexcept override { return text_.what(); }

 private:
  Error text_;  ///< Unlike a string, it is copied without throwing.
};

/// A pool's counters. The byte counts are of whole blocks, not of the sizes asked for.
struct PoolStats {
  std::uint64_t hits = 0;    ///< Allocations that were given a cached block.
  std::uint64_t misses = 0;  ///< Allocations that were given a new one.
  std::size_t blocks_in_use = 0;
  std::size_t bytes_in_use = 0;
  std::size_t blocks_cached = 0;
  std::size_t bytes_cached = 0;
};

/// Caches freed blocks by kind of memory, GPU and size class. Any thread may call it, and a call
/// that is waiting for kernels does not hold up another thread's hits, frees or counts.
class MemoryPool {
 public:
  /// `source` must outlive the pool. default_pool().source() is the GPU runtime.
  explicit MemoryPool(BlockSource& source);
  /// Releases every block, even those in use. It may wait for every running kernel.
  ~MemoryPool();
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  /// The memory is not cleared. Gives null for 0 bytes. If the source has no room, it releases the
  /// cached blocks that compete for that room, as trim() does, and tries again before it throws
  /// OutOfMemory. Throws Error if there is no such GPU or `alignment` is not a power of two.
  [[nodiscard]] void* allocate(MemoryKind kind, int device, std::size_t bytes,
                               std::size_t alignment = BlockSource::alignment);
  /// Caches the block, and never waits for kernels. Does nothing for null. Throws Error if the
  /// pointer is not one that this pool has in use.
  void deallocate(void* memory);

  /// Releases the cached blocks, and gives their bytes. It may wait for every running kernel.
  std::size_t trim();

  [[nodiscard]] PoolStats stats() const;
  [[nodiscard]] PoolStats stats(MemoryKind kind, int device) const;
  [[nodiscard]] BlockSource& source() const;

  /// The size class of a request: less than 256 bytes or an eighth larger, whichever is more, and
  /// less than 16 MiB larger. One that would overflow is left as it is.
  [[nodiscard]] static std::size_t block_size(std::size_t bytes);

 private:
  class State;
  std::unique_ptr<State> state_;
};

inline namespace BELFRY_PLATFORM {

/// The pool of allocators and buffers that are given none. There is one in the process. It is never
/// destroyed, so static objects may use it.
inline MemoryPool& default_pool() {
  static auto* const pool = new MemoryPool(hal::gpu_blocks());
  return *pool;
}

/// A standard allocator on a pool, which must outlive it. Containers touch their elements from the
/// host, so they need PinnedAllocator.
template <class T, MemoryKind Kind = MemoryKind::device>
class Allocator {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard names these.
  using value_type = T;
  using propagate_on_container_copy_assignment = std::false_type;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;
  using is_always_equal = std::false_type;
  template <class U>
  struct rebind {
    using other = Allocator<U, Kind>;
  };
  // NOLINTEND(readability-identifier-naming)

  // Unless it is given a GPU, it keeps the one that is current when it is made.
  Allocator() : Allocator(default_pool()) {}
  explicit Allocator(int device) : Allocator(default_pool(), device) {}
  explicit Allocator(MemoryPool& pool) : Allocator(pool, pool.source().current_device()) {}
  Allocator(MemoryPool& pool, int device) noexcept : pool_(&pool), device_(device) {}
  template <class U>
  Allocator(const Allocator<U, Kind>& other) noexcept : Allocator(other.pool(), other.device()) {}

  [[nodiscard]] T* allocate(std::size_t count) const {
    if (count > max_size()) throw std::bad_array_new_length();
    // NOLINTNEXTLINE(bugprone-sizeof-expression): containers allocate pointers too.
    return static_cast<T*>(pool_->allocate(Kind, device_, count * sizeof(T), alignof(T)));
  }
  void deallocate(T* memory, std::size_t /*count*/) const noexcept {
    pool_->deallocate(static_cast<void*>(memory));
  }
  [[nodiscard]] std::size_t max_size() const noexcept {
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    return std::numeric_limits<std::ptrdiff_t>::max() / sizeof(T);
  }

  [[nodiscard]] MemoryPool& pool() const noexcept { return *pool_; }
  [[nodiscard]] int device() const noexcept { return device_; }

 private:
  MemoryPool* pool_;
  int device_;
};

template <class T, class U, MemoryKind Kind>
bool operator==(const Allocator<T, Kind>& a, const Allocator<U, Kind>& b) noexcept {
  return &a.pool() == &b.pool() && a.device() == b.device();
}

template <class T, class U, MemoryKind Kind>
bool operator!=(const Allocator<T, Kind>& a, const Allocator<U, Kind>& b) noexcept {
  return !(a == b);
}

template <class T>
using PinnedAllocator = Allocator<T, MemoryKind::pinned>;

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
