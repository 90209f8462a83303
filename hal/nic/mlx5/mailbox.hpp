// Firmware commands as DEVX passes them: rows of big-endian bit fields.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace belfry::hal::mlx5 {

struct Field {
  unsigned offset;  ///< Bits from the top bit of the first byte.
  unsigned width;

  /// The same field of a structure that starts `bits` into the mailbox.
  [[nodiscard]] constexpr Field in(unsigned bits) const { return {bits + offset, width}; }
};

// Every command starts alike, and so does every reply.
constexpr Field command_opcode{0x00, 16};
constexpr Field command_modifier{0x30, 16};
constexpr Field reply_status{0x00, 8};
constexpr Field reply_syndrome{0x20, 32};

template <std::size_t Bytes>
class Mailbox {
 public:
  /// Sets the bits of the field that `value` has, and clears none.
  void set(Field field, std::uint64_t value) {
    for (unsigned bit = field.offset + field.width; bit-- > field.offset; value >>= 1) {
      bytes_.at(bit / 8) |= static_cast<std::uint8_t>((value & 1) << (7 - bit % 8));
    }
  }

  void set_bytes(Field field, std::span<const std::uint8_t> bytes) {
    for (unsigned i = 0; i < field.width / 8; ++i) bytes_.at(field.offset / 8 + i) = bytes[i];
  }

  [[nodiscard]] std::uint32_t get(Field field) const {
    std::uint32_t value = 0;
    for (unsigned bit = field.offset; bit < field.offset + field.width; ++bit) {
      value = value << 1 | (bytes_.at(bit / 8) >> (7 - bit % 8) & 1);
    }
    return value;
  }

  [[nodiscard]] void* data() { return bytes_.data(); }
  static constexpr std::size_t size() { return Bytes; }

 private:
  alignas(8) std::array<std::uint8_t, Bytes> bytes_{};
};

}  // namespace belfry::hal::mlx5
