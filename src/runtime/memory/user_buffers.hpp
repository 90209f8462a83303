#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "hal/nic/nic.hpp"
#include "src/runtime/side.hpp"

namespace belfry {

/// The program's own memory, registered so that transfers use it in place rather than staging it.
class UserBuffers {
 public:
  /// They take the entries of SideState::others from `first_index` on. `kernels` may be null.
  UserBuffers(hal::Nic& nic, const hal::Processor& gpu, Side& host, Side* kernels,
              std::size_t first_index);

  /// Throws Error if the buffer is empty, overlaps another or is one too many.
  void add(std::span<std::byte> buffer);
  /// Waits for the transfers that may be using it. Throws Error if no buffer starts there.
  void remove(void* start);
  void remove_all();

 private:
  struct Entry {
    std::size_t bytes;
    std::size_t index;
    std::unique_ptr<hal::Registration> registration;
  };
  using Entries = std::map<std::byte*, Entry>;

  void withdraw(const Entry& entry);

  hal::Nic* nic_;
  hal::Processor gpu_;
  std::vector<Side*> sides_;  ///< The host's first.
  std::mutex mutex_;
  Entries entries_;
  std::vector<std::size_t> vacant_;
};

}  // namespace belfry
