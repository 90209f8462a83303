#include "src/runtime/memory/symmetric_heap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "src/bootstrap/gather.hpp"

namespace belfry {

struct SymmetricHeap::Call {
  enum class Kind : std::uint64_t {
    allocate,
    allocate_zeroed,
    reallocate,
    free,
    finish
  };  // NOLINT(performance-enum-size): no padding is sent.

  Kind kind;
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 0;
  std::uint64_t offset = 0;

  bool operator==(const Call&) const = default;

  [[nodiscard]] std::string text() const {
    switch (kind) {
      case Kind::allocate: return fmt::format("allocates {} bytes aligned to {}", bytes, alignment);
      case Kind::allocate_zeroed: return fmt::format("allocates {} zeroed bytes", bytes);
      case Kind::reallocate:
        return fmt::format("resizes the object at heap offset {} to {} bytes", offset, bytes);
      case Kind::free: return fmt::format("frees the object at heap offset {}", offset);
      case Kind::finish: break;
    }
    return "finalizes";
  }
};

/// Not the size of a page, which may differ between the job's hosts.
constexpr std::size_t reserved_unit = 4096;

/// The addresses that a heap of `limit` bytes needs. Red zones get an eighth more, and enough for
/// 512 objects at least.
static std::size_t with_red_zones(std::size_t limit, std::size_t red_zone) {
  return red_zone == 0 ? limit : limit + std::max(limit / 8, 512 * red_zone);
}

SymmetricHeap::SymmetricHeap(const Settings& settings, std::size_t reserved,
                             const Topology& topology, hal::Nic& nic, Bootstrap& bootstrap,
                             std::function<void()> on_growth)
    : limit_(hal::round_up(settings.heap_size, RangeAllocator::granule)),
      reserved_(hal::round_up(reserved, reserved_unit)),
      red_zone_(topology.has_red_zones ? RangeAllocator::granule : 0),
      bootstrap_(&bootstrap),
      on_growth_(std::move(on_growth)),
      backing_(reserved_ + with_red_zones(limit_, red_zone_), settings, topology, nic),
      ranges_(reserved_ + with_red_zones(limit_, red_zone_)) {}

void SymmetricHeap::start() {
  backing_.map_peers(*bootstrap_);
  for (std::byte* base : backing_.mappings()) red_zones_.watch(base);
  place(reserved_,
        [&](RangeAllocator& ranges) { return ranges.allocate(reserved_ + red_zone_, 1); });
  red_zones_.allow(0, reserved_, committed_);
}

void SymmetricHeap::finish() { agree({Call::Kind::finish}); }

void SymmetricHeap::agree(const Call& mine) {
  const std::vector<Call> all = gather_unless_equal(*bootstrap_, mine);
  for (std::size_t pe = 1; pe < all.size(); ++pe) {
    if (all[pe] == all[0]) continue;
    throw Error(fmt::format("PE 0 {} but PE {} {}; every PE must make the same calls on the heap",
                            all[0].text(), pe, all[pe].text()));
  }
}

void* SymmetricHeap::allocate(std::size_t bytes, std::size_t alignment, bool clear) {
  if (bytes == 0) return nullptr;
  agree({clear ? Call::Kind::allocate_zeroed : Call::Kind::allocate, bytes, alignment});
  std::byte* const untouched = backing_.base() + untouched_from_;
  std::byte* object = take(bytes, alignment);
  if (clear && object != nullptr && object < untouched) {
    hal::clear_with(backing_.owner(), object, std::min<std::size_t>(bytes, untouched - object));
    meet_all(*bootstrap_);  // Or a quick peer's put would be wiped out.
  }
  return object;
}

void* SymmetricHeap::reallocate(void* object, std::size_t bytes, std::size_t alignment) {
  if (object == nullptr) return allocate(bytes, alignment, /*clear=*/false);
  if (bytes == 0) {
    free(object);
    return nullptr;
  }
  const std::size_t offset = offset_of(object);
  agree({Call::Kind::reallocate, bytes, alignment, offset});
  const std::size_t old_bytes = objects_.at(offset);
  if (!allows(bytes, old_bytes)) return refuse_for_room(bytes, alignment);
  std::byte* moved = place(bytes, [&](RangeAllocator& ranges) {
    const std::size_t length = bytes + red_zone_;
    return ranges.resize(offset, length) ? offset : ranges.allocate(length, alignment);
  });
  if (moved == nullptr) return refuse_for_room(bytes, alignment);
  if (moved == object) remove_object(offset);
  add_object(moved, bytes);
  if (moved == object) return object;
  hal::copy_with(backing_.owner(), moved, object, old_bytes);
  ranges_.release(offset);
  remove_object(offset);
  meet_all(*bootstrap_);  // Or a quick peer's put would be overwritten by the copy.
  return moved;
}

void SymmetricHeap::free(void* object) {
  if (object == nullptr) return;
  const std::size_t offset = offset_of(object);
  agree({.kind = Call::Kind::free, .offset = offset});
  ranges_.release(offset);
  remove_object(offset);
}

std::byte* SymmetricHeap::take(std::size_t bytes, std::size_t alignment) {
  if (!std::has_single_bit(alignment) || alignment > backing_.alignment()) {
    return refuse(fmt::format("cannot align symmetric memory to {}; use a power of two up to {}",
                              alignment, backing_.alignment()));
  }
  if (!allows(bytes)) return refuse_for_room(bytes, alignment);
  std::byte* object = place(
      bytes, [&](RangeAllocator& ranges) { return ranges.allocate(bytes + red_zone_, alignment); });
  if (object == nullptr) return refuse_for_room(bytes, alignment);
  add_object(object, bytes);
  return object;
}

bool SymmetricHeap::allows(std::size_t bytes, std::size_t freed) const {
  return bytes <= limit_ - held_ + hal::round_up(freed, RangeAllocator::granule);
}

void SymmetricHeap::add_object(const std::byte* object, std::size_t bytes) {
  const std::size_t offset = object - backing_.base();
  objects_[offset] = bytes;
  held_ += hal::round_up(bytes, RangeAllocator::granule);
  red_zones_.allow(offset, bytes, committed_);
  if (red_zone_ != 0) meet_all(*bootstrap_);  // Or a quick peer's put would find the bytes red.
}

void SymmetricHeap::remove_object(std::size_t offset) {
  const std::size_t length =
      hal::round_up(objects_.extract(offset).mapped(), RangeAllocator::granule);
  held_ -= length;
  red_zones_.forbid(offset, length);
}

std::byte* SymmetricHeap::place(std::size_t bytes, const Placing& attempt) {
  if (const auto offset = attempt(ranges_)) {
    commit(*offset + bytes + red_zone_);
    return backing_.base() + *offset;
  }
  // Borders waste room, but doing without them means waiting for kernels, so they go only if that
  // is sure to help.
  RangeAllocator joined = ranges_;
  const auto offset = joined.remove_borders() ? attempt(joined) : std::nullopt;
  if (!offset) return nullptr;
  ranges_ = std::move(joined);
  commit(*offset + bytes + red_zone_);
  backing_.pin_as_one();
  ranges_.add_border(committed_);
  meet_all(*bootstrap_);
  return backing_.base() + *offset;
}

std::byte* SymmetricHeap::refuse(std::string_view reason) const {
  if (bootstrap_->placement().rank == 0) fmt::print(stderr, "belfry: {}\n", reason);
  return nullptr;
}

std::byte* SymmetricHeap::refuse_for_room(std::size_t bytes, std::size_t alignment) const {
  RangeAllocator joined = ranges_;
  joined.remove_borders();
  const std::size_t gap =
      std::min(std::max(joined.largest_gap(), red_zone_) - red_zone_, limit_ - held_);
  return refuse(fmt::format(
      "no room for {} bytes{} in the symmetric heap of {}, whose largest gap is {}; raise "
      "--heap-size (BELFRY_HEAP_SIZE)",
      bytes, bytes <= gap ? fmt::format(" aligned to {}", alignment) : "", limit_, gap));
}

void SymmetricHeap::commit(std::size_t bytes) {
  untouched_from_ = std::max(untouched_from_, hal::round_up(bytes, RangeAllocator::granule));
  if (bytes <= committed_) return;
  backing_.commit(bytes, *bootstrap_);
  committed_ = backing_.committed();
  if (backing_.pins_commits()) ranges_.add_border(committed_);
  on_growth_();
}

std::size_t SymmetricHeap::offset_of(const void* object) const {
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(backing_.base());
  if (offset < reserved_ || !ranges_.size_of(offset)) {
    throw Error(fmt::format("{} is not a symmetric allocation, or has been freed already", object));
  }
  return offset;
}

}  // namespace belfry
