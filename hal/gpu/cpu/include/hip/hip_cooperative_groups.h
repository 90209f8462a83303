// Cooperative groups: the grid, the block, tiles of a wave, and the lanes that are active together.
#pragma once

#include <cstdint>

#include "hip_runtime.h"

// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
namespace cooperative_groups {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace belfry_cpu {
inline namespace BELFRY_DIALECT {

// Programs use this whole namespace, so these must not be names that they might have.
namespace belfry_executor = belfry::hal::executor;
using BelfrySite = belfry_executor::Site;

class grid_group {
 public:
  void sync(BelfrySite site = BelfrySite::here()) const { belfry_executor::sync_grid(site); }
  std::uint64_t num_blocks() const { return dim3(gridDim).volume(); }
  std::uint64_t block_rank() const { return belfry_executor::block_in_grid(); }
  std::uint64_t num_threads() const { return num_blocks() * belfry_executor::threads_in_block(); }
  std::uint64_t size() const { return num_threads(); }

  std::uint64_t thread_rank() const {
    return (block_rank() * belfry_executor::threads_in_block()) +
           belfry_executor::thread_in_block();
  }
};

class thread_block {
 public:
  void sync(BelfrySite site = BelfrySite::here()) const { __syncthreads(site); }
  unsigned num_threads() const { return belfry_executor::threads_in_block(); }
  unsigned size() const { return num_threads(); }
  unsigned thread_rank() const { return belfry_executor::thread_in_block(); }
  dim3 group_index() const { return blockIdx; }
  dim3 thread_index() const { return threadIdx; }
  dim3 group_dim() const { return blockDim; }
  dim3 dim_threads() const { return blockDim; }
};

/// Some lanes of one wave. Ranks, and the bits of a ballot, count only those lanes.
class coalesced_group {
 public:
  explicit coalesced_group(std::uint64_t lanes) : lanes_(lanes) {}

  void sync(BelfrySite site = BelfrySite::here()) const {
    is_block() ? __syncthreads(site) : __syncwarp(lanes_, site);
  }

  unsigned num_threads() const { return is_block() ? thread_block().size() : __popcll(lanes_); }
  unsigned size() const { return num_threads(); }

  unsigned thread_rank() const {
    return is_block() ? thread_block().thread_rank()
                      : __popcll(lanes_ & ((1ULL << __lane_id()) - 1));
  }

  int any(int predicate, BelfrySite site = BelfrySite::here()) const {
    return __any_sync(lanes_, predicate, site);
  }

  int all(int predicate, BelfrySite site = BelfrySite::here()) const {
    return __all_sync(lanes_, predicate, site);
  }

  BELFRY_LANES ballot(int predicate, BelfrySite site = BelfrySite::here()) const {
    return by_rank(__ballot_sync(lanes_, predicate, site));
  }

  template <class T>
  BELFRY_LANES match_any(T value, BelfrySite site = BelfrySite::here()) const {
    return by_rank(__match_any_sync(lanes_, value, site));
  }

  template <class T>
  T shfl(T value, unsigned rank, BelfrySite site = BelfrySite::here()) const {
    std::uint64_t rest = lanes_;
    for (rank %= size(); rank > 0; --rank) rest &= rest - 1;
    return __shfl_sync(lanes_, value, __builtin_ctzll(rest), warpSize, site);
  }

  template <class T>
  T shfl_up(T value, unsigned delta, BelfrySite site = BelfrySite::here()) const {
    return shfl(value, thread_rank() - (delta <= thread_rank() ? delta : 0), site);
  }

  template <class T>
  T shfl_down(T value, unsigned delta, BelfrySite site = BelfrySite::here()) const {
    return shfl(value, thread_rank() + (delta < size() - thread_rank() ? delta : 0), site);
  }

 private:
  /// Only a thread_group can be.
  bool is_block() const { return lanes_ == 0; }

  BELFRY_LANES by_rank(std::uint64_t bits) const {
    std::uint64_t packed = 0;
    unsigned rank = 0;
    for (std::uint64_t rest = lanes_; rest != 0; rest &= rest - 1, ++rank) {
      packed |= ((bits >> __builtin_ctzll(rest)) & 1U) << rank;
    }
    return static_cast<BELFRY_LANES>(packed);
  }

  std::uint64_t lanes_;
};

/// `size` neighbouring lanes: a power of two, and no more than a wave has. Or else a whole block,
/// which has only sync(), its size and ranks.
class thread_group : public coalesced_group {
 public:
  thread_group(unsigned size, unsigned parent_rank, unsigned parent_size)
      : coalesced_group(tile_of(size)),
        tile_(parent_rank / size),
        tiles_((parent_size + size - 1) / size) {}

  thread_group(const thread_block& /*block*/) : coalesced_group(0), tile_(0), tiles_(1) {}

  unsigned meta_group_rank() const { return tile_; }
  unsigned meta_group_size() const { return tiles_; }

  template <class T>
  T shfl_xor(T value, unsigned bits, BelfrySite site = BelfrySite::here()) const {
    return shfl(value, thread_rank() ^ bits, site);
  }

 private:
  static std::uint64_t tile_of(unsigned size) {
    if (__popc(size) != 1 || size > belfry_executor::wave_size()) {
      fprintf(stderr, "belfry: kernel failed: a tile of %u threads. Use a power of two up to %u.\n",
              size, belfry_executor::wave_size());
      belfry_executor::abort_kernel();
    }
    return (~0ULL >> (64 - size)) << (__lane_id() & ~(size - 1));
  }

  unsigned tile_;
  unsigned tiles_;
};

template <unsigned Size>
class thread_block_tile : public thread_group {
  static_assert(Size != 0 && Size <= 64 && (Size & (Size - 1)) == 0,
                "a tile's size is a power of two up to 64");

 public:
  explicit thread_block_tile(const thread_group& tile) : thread_group(tile) {}
  static constexpr unsigned num_threads() { return Size; }
  static constexpr unsigned size() { return Size; }
};

inline grid_group this_grid() { return {}; }
inline thread_block this_thread_block() { return {}; }

inline coalesced_group coalesced_threads(BelfrySite site = BelfrySite::here()) {
  return coalesced_group(__activemask(site));
}

template <class Parent>
thread_group tiled_partition(const Parent& parent, unsigned size) {
  return {size, parent.thread_rank(), parent.size()};
}

template <unsigned Size, class Parent>
thread_block_tile<Size> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size>(tiled_partition(parent, Size));
}

template <class Group>
void sync(const Group& group, BelfrySite site = BelfrySite::here()) {
  group.sync(site);
}

}  // namespace BELFRY_DIALECT
}  // namespace belfry_cpu
}  // namespace cooperative_groups
// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)
