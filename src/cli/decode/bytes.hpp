#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace belfry::cli::decode {

using ByteSpan = std::span<const std::byte>;

inline ByteSpan clipped(ByteSpan bytes, std::size_t offset, std::size_t count = SIZE_MAX) {
  bytes = bytes.subspan(std::min(offset, bytes.size()));
  return bytes.first(std::min(count, bytes.size()));
}

inline bool is_zero(ByteSpan bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{}; });
}

inline std::string digits_of(ByteSpan bytes) {
  std::string digits;
  for (const std::byte byte : bytes) digits += fmt::format("{:02x}", std::to_integer<int>(byte));
  return digits;
}

}  // namespace belfry::cli::decode
