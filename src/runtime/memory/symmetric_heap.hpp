#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include <belfry/settings.hpp>

#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/memory/heap_backing.hpp"
#include "src/runtime/memory/range_allocator.hpp"
#include "src/runtime/memory/red_zones.hpp"

namespace belfry {

/// The collective allocator. Each call that is not trivial is a barrier, at which the PEs also
/// compare their arguments. A mistake throws Error.
class SymmetricHeap {
 public:
  /// The first `reserved` bytes are the library's, and do not count against the heap's size.
  /// `on_growth` is called when there are new chunks, before any allocation in them is returned.
  SymmetricHeap(const Settings& settings, std::size_t reserved, const Topology& topology,
                hal::Nic& nic, Bootstrap& bootstrap, std::function<void()> on_growth);

  void start();
  /// Finds out whether another PE is still allocating or freeing.
  void finish();

  void* allocate(std::size_t bytes, std::size_t alignment, bool clear);
  void* reallocate(void* object, std::size_t bytes, std::size_t alignment);
  void free(void* object);

  [[nodiscard]] const HeapBacking& backing() const { return backing_; }
  /// The part that is committed. Any task may ask.
  [[nodiscard]] std::span<const std::byte> extent() const { return {backing_.base(), committed_}; }

 private:
  struct Call;
  void agree(const Call& mine);
  std::byte* take(std::size_t bytes, std::size_t alignment);
  /// Gives an offset, or else leaves the ranges as they were.
  using Placing = std::function<std::optional<std::size_t>(RangeAllocator&)>;
  /// Null if there is no room, even across borders.
  std::byte* place(std::size_t bytes, const Placing& attempt);
  // These two say why, on one PE, and give null.
  std::byte* refuse(std::string_view reason) const;
  std::byte* refuse_for_room(std::size_t bytes, std::size_t alignment) const;
  /// Whether the heap's size allows `bytes` more, once `freed` bytes are given back.
  [[nodiscard]] bool allows(std::size_t bytes, std::size_t freed = 0) const;
  // These two keep the books of an object whose range has been taken or given back.
  void add_object(const std::byte* object, std::size_t bytes);
  void remove_object(std::size_t offset);
  void commit(std::size_t bytes);
  [[nodiscard]] std::size_t offset_of(const void* object) const;

  std::size_t limit_;
  std::size_t reserved_;
  /// Follows each range, and so precedes the next. It does not count against the heap's size.
  std::size_t red_zone_;
  Bootstrap* bootstrap_;
  std::function<void()> on_growth_;
  HeapBacking backing_;
  RedZones red_zones_;
  RangeAllocator ranges_;
  /// What each object asked for, by offset.
  std::map<std::size_t, std::size_t> objects_;
  /// Their sum, in whole granules.
  std::size_t held_ = 0;
  std::atomic<std::size_t> committed_{0};
  std::size_t untouched_from_ = 0;  ///< Nothing from here on has been given out, so it is zero.
};

}  // namespace belfry
