// A firmware command and its reply. Their fields are runs of bits, counted from the top of
// big-endian words.
#pragma once

#include <array>

#include "sim/vnic/commands.hpp"

namespace belfry::sim::vnic::firmware {

enum class Opcode : std::uint16_t {
  query_capabilities = 0x100,
  create_key = 0x200,
  create_cq = 0x400,
  create_qp = 0x500,
  reset_to_init = 0x502,
  init_to_rtr = 0x503,
  rtr_to_rts = 0x504,
  rts_to_rts = 0x505,
  to_error = 0x507,
  to_reset = 0x50a,
  query_qp = 0x50b,
  init_to_init = 0x50e,
  create_dct = 0x710,
  drain_dct = 0x712,
  query_roce_address = 0x760,
  query_port_context = 0x762,
  query_lag = 0x842,
  create_rmp = 0x90c,
  create_general_object = 0xa00,
};

enum class Status : std::uint8_t { bad_parameter = 0x03, bad_state = 0x09 };

// Where the parts of commands and replies start, in bits.
constexpr std::size_t qp_context = 0xc0;
constexpr std::size_t primary_path = qp_context + 0xc0;

/// The value of pm_state for a queue pair with one path.
constexpr std::uint32_t migrated = 3;
/// The one type of general object.
constexpr std::uint32_t reserved_qpn = 0x2c;
/// The least atomic mode that has masked atomics.
constexpr std::uint32_t up_to_8_bytes = 3;

class Fields {
 public:
  explicit Fields(std::span<const std::byte> bytes, std::size_t start = 0)
      : bytes_(bytes), start_(start) {}

  template <class T = std::uint32_t>
  [[nodiscard]] T get(std::size_t offset, std::size_t width) const {
    offset += start_;
    if (offset + width > 8 * bytes_.size())
      refuse(EINVAL, "a firmware command has only {} bytes", bytes_.size());
    std::uint64_t value = 0;
    for (std::size_t bit = offset; bit < offset + width; ++bit) {
      value = value << 1 | (std::to_integer<unsigned>(bytes_[bit / 8]) >> (7 - bit % 8) & 1);
    }
    return static_cast<T>(value);
  }

  template <std::size_t Count>
  [[nodiscard]] std::array<std::uint8_t, Count> get_bytes(std::size_t offset) const {
    std::array<std::uint8_t, Count> bytes{};
    for (std::size_t i = 0; i < Count; ++i) bytes.at(i) = get<std::uint8_t>(offset + 8 * i, 8);
    return bytes;
  }

 private:
  std::span<const std::byte> bytes_;
  std::size_t start_;
};

/// The field must be zero so far. What does not fit the reply is left out.
void put(std::span<std::byte> out, std::size_t offset, std::size_t width, std::uint64_t value);
void put_bytes(std::span<std::byte> out, std::size_t offset, std::span<const std::uint8_t> bytes);

Opcode opcode_of(std::span<const std::byte> in, std::span<std::byte> out);
/// As the kernel refuses a command that it does not pass on.
[[noreturn]] void unsupported(Opcode opcode);
[[noreturn]] void fail(std::span<std::byte> out, Status status, const std::string& reason);

/// Turns what the kernel would call invalid into the firmware's way of saying so.
template <class Body>
auto with_status(std::span<std::byte> out, Body body) {
  try {
    return body();
  } catch (const Refused& refused) {
    if (refused.code() == EREMOTEIO) throw;
    fail(out, Status::bad_parameter, refused.what());
  }
}

}  // namespace belfry::sim::vnic::firmware
