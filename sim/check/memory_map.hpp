// Gives each byte of a job one name, whichever PE's pointer it was reached through.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <belfry/hal/base/checker_hooks.hpp>

#include "sim/check/event.hpp"
#include "sim/check/finding.hpp"
#include "sim/check/history.hpp"

namespace belfry::sim::check {

struct Place {
  enum class Space : std::uint8_t { heap, variables, other };

  struct Hash {
    std::size_t operator()(const Place& place) const noexcept {
      return place.offset + (std::uint64_t{place.pe} << 40) + static_cast<std::size_t>(place.space);
    }
  };

  std::uint32_t pe = 0;
  Space space = Space::other;
  std::uint64_t offset = 0;

  auto operator<=>(const Place&) const = default;
  [[nodiscard]] Place operator+(std::uint64_t bytes) const { return {pe, space, offset + bytes}; }
  [[nodiscard]] Place on(int other) const {
    return {static_cast<std::uint32_t>(other), space, offset};
  }
  [[nodiscard]] std::uint64_t medium() const {
    return medium_of({pe, static_cast<std::uint64_t>(space), offset});
  }
};

class MemoryMap {
 public:
  explicit MemoryMap(Findings& findings) : findings_(&findings) {}

  void add_process(const Event& event, std::string executable);
  void add_heap(const Event& event);
  void allocate(const Place& place, std::uint64_t bytes, const Origin& origin);
  /// Gives its size, or 0 if there is no such allocation.
  std::uint64_t free(const Place& place, const Origin& origin);
  /// From now until it is freed, a symmetric buffer counts as an object far out on the heap.
  void register_buffer(std::uint64_t address, std::uint64_t bytes, const Origin& origin);
  /// For a heap offset in such a buffer: 1 if it was the first to be registered, and so on. Else 0.
  static std::uint64_t buffer_number(std::uint64_t offset) { return offset / buffer_spacing; }
  /// For the memory that HIP gives out.
  void note_storage(const hal::Storage& storage, const Origin& origin);

  [[nodiscard]] Place place_of(std::uint32_t pe, std::uint64_t address) const;
  /// Reports bytes that are not all in one symmetric object, as the origin's PE knows them.
  bool require_symmetric(const Place& place, std::uint64_t bytes, const Origin& origin,
                         const char* verb);
  /// Reports bytes that run off the end of symmetric memory, or of what HIP gave out.
  bool require_allocated(const Place& place, std::uint64_t bytes, const Origin& origin,
                         const char* verb);
  /// Reports a host thread's own load or store of memory that only a GPU reaches.
  bool require_reachable(std::uint64_t address, std::uint64_t bytes, const Origin& origin,
                         const char* verb);
  /// Whether it is on the symmetric heap, or was given out by HIP.
  [[nodiscard]] bool is_for_gpus(const Place& place) const {
    return place.space == Place::Space::heap || storage_at(place) != nullptr;
  }
  /// Such as "bytes 0 to 7 of `flags` on PE 1".
  std::string describe(const Place& place, std::uint64_t bytes);

 private:
  /// More than a heap or a buffer can hold.
  static constexpr std::uint64_t buffer_spacing = std::uint64_t{1} << 44;

  struct Heap {
    std::uint64_t base;
    std::uint64_t bytes;
    std::uint32_t owner;
    bool gpu_only = false;
  };

  struct Allocation {
    std::uint64_t bytes;
    Origin made;
    std::optional<Origin> freed{};
  };

  struct Stored {
    hal::Storage storage;
    Origin made;
    std::optional<Origin> freed{};
  };

  /// Memory that has another name: another PE's allocation, opened by its IPC handle, or a
  /// symmetric buffer.
  struct Import {
    std::uint64_t base;
    std::uint64_t bytes;
    Place original;
  };

  struct Process {
    std::string executable;
    std::uint64_t bias = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::vector<Heap> heaps{};
    std::map<std::uint64_t, Allocation> allocations{};
    std::map<std::uint64_t, Stored> stored{};  ///< By the end of its room.
    std::vector<Import> imports{};
    std::vector<Import> buffers{};
    std::uint64_t buffers_registered = 0;
  };

  /// The last that starts at or before `offset`. Null if there is none.
  static const std::pair<const std::uint64_t, Allocation>* nearest(const Process& process,
                                                                   std::uint64_t offset);
  [[nodiscard]] const Stored* storage_at(const Place& place) const;
  Process& process_of(std::uint32_t pe);

  Findings* findings_;
  std::vector<Process> processes_;
  std::map<std::uint64_t, Place> exports_;  ///< By their handles.
};

}  // namespace belfry::sim::check
