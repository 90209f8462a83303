#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "hal/nic/soft/decoder.hpp"

namespace belfry::sim {

struct Receive {
  std::uint16_t index = 0;
  std::vector<hal::Buffer> buffers;
};

/// The NIC's end of a receive queue. Software writes the entries, then counts them in the record;
/// there is no doorbell.
class ReceiveRing {
 public:
  struct Layout {
    const std::byte* entries = nullptr;
    std::uint32_t depth = 0;   ///< A power of two.
    std::uint32_t stride = 0;  ///< Bytes, a multiple of 16.
    const std::uint32_t* dbrec = nullptr;
    /// Queue pairs share it, so entries come back in any order and each names the next.
    bool shared = false;
    bool cyclic = false;       ///< It is shared, but its entries are taken in order all the same.
    std::uint32_t domain = 0;  ///< That of the keys in its entries.
  };

  explicit ReceiveRing(const Layout& layout) : layout_(layout) {}

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// The entries that software has posted and no message has taken.
  [[nodiscard]] std::uint16_t posted() const;
  [[nodiscard]] bool is_empty() const { return posted() == 0; }
  /// Counts, and wraps.
  [[nodiscard]] std::uint16_t taken() const { return taken_; }
  /// It must not be empty.
  Receive take();

 private:
  Layout layout_;
  std::uint16_t taken_ = 0;
  std::uint16_t next_ = 0;
};

}  // namespace belfry::sim
