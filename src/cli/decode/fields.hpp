// Names every byte of a WQE. Whether it is valid is for hal::decode() to say.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hal/nic/nic.hpp"

namespace belfry::cli::decode {

struct Field {
  std::size_t offset;
  std::size_t bytes;
  std::string_view segment;
  std::string_view name;
  std::string meaning;
};

/// In order, with no gap. They stop where `wqe` does, even inside a field.
std::vector<Field> fields_of(std::span<const std::byte> wqe, hal::QueueType type);

/// The same for a WQE of an Ethernet send queue.
std::vector<Field> ethernet_fields_of(std::span<const std::byte> wqe);

std::string_view opcode_name(std::uint8_t opcode);
bool is_known_opcode(std::uint8_t opcode);
bool is_atomic(std::uint8_t opcode);
bool is_send(std::uint8_t opcode);

/// Whether WQEs with this opcode have a remote address segment.
bool names_remote_memory(std::uint8_t opcode);

}  // namespace belfry::cli::decode
