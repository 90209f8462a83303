#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "hal/nic/nic.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/side.hpp"

namespace belfry {

/// The program's own memory, registered so that transfers use it in place rather than staging it.
/// Other PEs can reach a symmetric buffer too. It stays private memory, so they use the NIC even on
/// one node.
class UserBuffers {
 public:
  /// They take the entries of SideState::others from `first_index` on. `kernels` may be null.
  UserBuffers(hal::Nic& nic, Bootstrap& bootstrap, const hal::Processor& gpu, Side& host,
              Side* kernels, std::size_t first_index);

  /// Throws Error if the buffer is empty, overlaps another or is one too many.
  void add(std::span<std::byte> buffer);
  /// Waits for the transfers that may be using it. Throws Error if no buffer starts there.
  void remove(void* start);
  /// Leaves the symmetric ones.
  void remove_all();

  /// Collective. Throws Error on every PE if any cannot add its buffer, or if they are not alike.
  void add_symmetric(std::span<std::byte> buffer);
  /// Collective. False if no PE has one at its `start`. Throws Error if they name different ones.
  bool remove_symmetric(void* start);
  [[nodiscard]] bool is_symmetric(void* start);

 private:
  struct Entry {
    detail::Region region;
    std::size_t index;
    /// For a symmetric buffer: its place among the NIC's addresses, on which all PEs agree.
    std::optional<std::size_t> slot;
    std::unique_ptr<hal::Registration> registration;
  };
  using Entries = std::map<std::byte*, Entry>;

  // These need the mutex.
  /// Registers a buffer that the sides do not yet know.
  Entry& enter(std::span<std::byte> buffer, std::optional<std::size_t> slot);
  /// `rkeys` are by PE, and empty unless the buffer is symmetric.
  void show(const Entry& entry, std::span<const hal::Mkey> rkeys);
  Entries::iterator withdraw(Entries::iterator entry);
  [[nodiscard]] std::size_t free_slot() const;
  [[nodiscard]] std::optional<std::size_t> slot_at(void* start) const;

  hal::Nic* nic_;
  Bootstrap* bootstrap_;
  hal::Processor gpu_;
  std::vector<Side*> sides_;  ///< The host's first.
  std::mutex mutex_;
  Entries entries_;
  std::vector<std::size_t> vacant_;
};

}  // namespace belfry
