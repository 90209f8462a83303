// A key that stands for pieces of other keys: a memory window, or an mkey with a list of entries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hal/nic/nic.hpp"
#include "hal/nic/soft/decoder.hpp"

namespace belfry::sim {

struct IndirectKey {
  static constexpr std::uint32_t any_queue = 0xffffff;

  struct Entry {
    std::uint32_t key;
    std::uint64_t address;
    std::uint64_t bytes;
    /// How much further on the entry starts each time that the list repeats.
    std::uint64_t stride = 0;
  };

  /// The bytes from `offset` to the end of their entry. Nothing if the entries end before that.
  [[nodiscard]] std::optional<Entry> piece_at(std::uint64_t offset) const;

  /// Carries out a UMR WQE of queue pair `from_qpn`, or changes nothing and says what is wrong.
  std::optional<std::string> update(const hal::Wqe& wqe, std::uint32_t from_qpn);

  std::uint32_t key = 0;
  std::uint32_t domain = 0;
  bool free = true;  ///< It is not bound, and grants nothing.
  bool takes_updates = false;
  bool remotely_invalidatable = false;
  /// The only queue pair through which peers may use it.
  std::uint32_t qpn = any_queue;
  hal::Access access{};
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::size_t most_entries = 0;
  std::vector<Entry> entries{};
  std::uint64_t repeats = 1;
};

}  // namespace belfry::sim
