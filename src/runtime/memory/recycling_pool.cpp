// The source is never called with the lock held: it may wait for a kernel, which may be waiting for
// a thread that needs the pool.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <compare>
#include <list>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include <belfry/allocator.hpp>

#include "hal/base/mapping.hpp"
#include "hal/base/scheduler.hpp"

namespace belfry {
namespace {

constexpr std::size_t largest_request = std::numeric_limits<std::ptrdiff_t>::max();

struct SizeClass {
  MemoryKind kind;
  int device;
  std::size_t bytes;

  auto operator<=>(const SizeClass&) const = default;

  /// Pinned memory is the host's, whichever GPU it was asked for on.
  [[nodiscard]] bool competes_with(const SizeClass& other) const {
    return kind == other.kind && (kind == MemoryKind::pinned || device == other.device);
  }
};

struct Block {
  SizeClass size_class;
  void* base;
};

/// A block is spliced from list to list, so that freeing it needs no memory.
using Blocks = std::list<Block>;

struct Bin {
  Blocks cached;  ///< The last to be freed comes first.
  Blocks in_use;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
};

struct Loan {
  Bin* bin;
  Blocks::iterator block;
};

/// By the pointer that was given out.
using Loans = std::unordered_map<void*, Loan>;

void* aligned(void* base, std::size_t alignment) {
  const std::size_t padding = -reinterpret_cast<std::uintptr_t>(base) & (alignment - 1);
  return static_cast<std::byte*>(base) + padding;
}

}  // namespace

class MemoryPool::State {
 public:
  explicit State(BlockSource& source) : source_(&source) {}
  ~State() {
    for (const auto& [size_class, bin] : bins_) {
      release(bin.cached);
      release(bin.in_use);
    }
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  [[nodiscard]] BlockSource& source() const { return *source_; }

  /// Null if there is no room.
  void* allocate(const SizeClass& wanted, std::size_t alignment) {
    if (void* memory = reuse(wanted, alignment)) return memory;
    if (void* memory = acquire(wanted, alignment)) return memory;
    trim([&](const SizeClass& other) { return other.competes_with(wanted); });
    // Another thread may have taken the blocks out of the cache but not released them yet.
    hal::wait_until(trim_ended_, [&] { return trimming_ == 0; });
    if (void* memory = reuse(wanted, alignment)) return memory;
    return acquire(wanted, alignment);
  }

  bool deallocate(void* memory) {
    const std::scoped_lock lock(mutex_);
    auto loan = loans_.extract(memory);
    if (!loan) return false;
    const auto [bin, block] = loan.mapped();
    bin->cached.splice(bin->cached.begin(), bin->in_use, block);
    spare_loan_ = std::move(loan);
    return true;
  }

  template <class Chosen>
  std::size_t trim(Chosen chosen) {
    Blocks taken;
    {
      const std::scoped_lock lock(mutex_);
      for (auto& [size_class, bin] : bins_) {
        if (chosen(size_class)) taken.splice(taken.end(), bin.cached);
      }
      if (taken.empty()) return 0;
      ++trimming_;
    }
    const std::size_t bytes = release(taken);
    --trimming_;
    hal::scheduler().notify(trim_ended_);
    return bytes;
  }

  template <class Chosen>
  PoolStats stats(Chosen chosen) {
    const std::scoped_lock lock(mutex_);
    PoolStats total;
    for (const auto& [size_class, bin] : bins_) {
      if (!chosen(size_class)) continue;
      total.hits += bin.hits;
      total.misses += bin.misses;
      total.blocks_in_use += bin.in_use.size();
      total.bytes_in_use += bin.in_use.size() * size_class.bytes;
      total.blocks_cached += bin.cached.size();
      total.bytes_cached += bin.cached.size() * size_class.bytes;
    }
    return total;
  }

 private:
  void* reuse(const SizeClass& wanted, std::size_t alignment) {
    const std::scoped_lock lock(mutex_);
    const auto found = bins_.find(wanted);
    if (found == bins_.end() || found->second.cached.empty()) return nullptr;
    Bin& bin = found->second;
    void* memory = lend(bin, bin.cached, alignment);
    ++bin.hits;
    return memory;
  }

  void* acquire(const SizeClass& wanted, std::size_t alignment) {
    Blocks fresh{{wanted, nullptr}};
    fresh.front().base = source_->acquire(wanted.kind, wanted.device, wanted.bytes);
    if (fresh.front().base == nullptr) return nullptr;
    try {
      const std::scoped_lock lock(mutex_);
      Bin& bin = bins_[wanted];
      void* memory = lend(bin, fresh, alignment);
      ++bin.misses;
      return memory;
    } catch (const std::bad_alloc&) {
      release(fresh);
      throw;
    }
  }

  /// Puts the first block of `from` in use.
  void* lend(Bin& bin, Blocks& from, std::size_t alignment) {
    void* memory = aligned(from.front().base, alignment);
    const Loan loan{&bin, from.begin()};
    if (spare_loan_) {
      spare_loan_.key() = memory;
      spare_loan_.mapped() = loan;
      loans_.insert(std::move(spare_loan_));
    } else {
      loans_.emplace(memory, loan);
    }
    bin.in_use.splice(bin.in_use.begin(), from, from.begin());
    return memory;
  }

  std::size_t release(const Blocks& blocks) {
    std::size_t bytes = 0;
    for (const auto& [size_class, base] : blocks) {
      source_->release(size_class.kind, size_class.device, base);
      bytes += size_class.bytes;
    }
    return bytes;
  }

  BlockSource* source_;
  std::mutex mutex_;
  std::map<SizeClass, Bin> bins_;
  Loans loans_;
  Loans::node_type spare_loan_;  ///< So that a hit mostly needs no memory either.
  std::atomic<int> trimming_{0};
  hal::Event trim_ended_;
};

MemoryPool::MemoryPool(BlockSource& source) : state_(std::make_unique<State>(source)) {}

MemoryPool::~MemoryPool() = default;

std::size_t MemoryPool::block_size(std::size_t bytes) {
  constexpr std::size_t classes_per_doubling = 8;
  constexpr std::size_t widest_step = std::size_t{16} << 20;
  const std::size_t step =
      std::clamp(std::bit_floor(bytes) / classes_per_doubling, BlockSource::alignment, widest_step);
  return std::max(hal::round_up(bytes, step), bytes);
}

void* MemoryPool::allocate(MemoryKind kind, int device, std::size_t bytes, std::size_t alignment) {
  if (!std::has_single_bit(alignment)) {
    throw Error(fmt::format("cannot align memory to {}; use a power of two", alignment));
  }
  if (bytes == 0) return nullptr;
  const std::size_t padding = std::max(alignment, BlockSource::alignment) - BlockSource::alignment;
  if (bytes <= largest_request - padding) {
    void* memory = state_->allocate({kind, device, block_size(bytes + padding)}, alignment);
    if (memory != nullptr) return memory;
  }
  throw OutOfMemory(fmt::format(
      "no room for {} bytes of {} GPU {}, where the pool has {} in use; free some or ask for less",
      bytes, kind == MemoryKind::pinned ? "pinned memory for" : "memory on", device,
      stats(kind, device).bytes_in_use));
}

void MemoryPool::deallocate(void* memory) {
  if (memory == nullptr || state_->deallocate(memory)) return;
  throw Error(fmt::format("{} is not from this pool, or has been freed already", memory));
}

std::size_t MemoryPool::trim() {
  return state_->trim([](const SizeClass&) { return true; });
}

PoolStats MemoryPool::stats() const {
  return state_->stats([](const SizeClass&) { return true; });
}

PoolStats MemoryPool::stats(MemoryKind kind, int device) const {
  return state_->stats(
      [&](const SizeClass& each) { return each.kind == kind && each.device == device; });
}

BlockSource& MemoryPool::source() const { return state_->source(); }

}  // namespace belfry
