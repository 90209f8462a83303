#include "sim/vnic/firmware/command.hpp"

namespace belfry::sim::vnic::firmware {

void put(std::span<std::byte> out, std::size_t offset, std::size_t width, std::uint64_t value) {
  for (std::size_t bit = offset; bit < std::min(offset + width, 8 * out.size()); ++bit) {
    out[bit / 8] |=
        static_cast<std::byte>((value >> (offset + width - 1 - bit) & 1) << (7 - bit % 8));
  }
}

void put_bytes(std::span<std::byte> out, std::size_t offset, std::span<const std::uint8_t> bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) put(out, offset + 8 * i, 8, bytes[i]);
}

Opcode opcode_of(std::span<const std::byte> in, std::span<std::byte> out) {
  constexpr std::size_t header_bytes = 16;
  if (in.size() < header_bytes || out.size() < header_bytes) {
    refuse(EINVAL, "a firmware command and its reply have at least {} bytes", header_bytes);
  }
  return Fields(in).get<Opcode>(0, 16);
}

void unsupported(Opcode opcode) {
  refuse(EINVAL, "firmware command {:#x} is not supported here", static_cast<unsigned>(opcode));
}

void fail(std::span<std::byte> out, Status status, const std::string& reason) {
  put(out, 0, 8, static_cast<std::uint8_t>(status));
  throw Refused(EREMOTEIO, reason);
}

}  // namespace belfry::sim::vnic::firmware
