// What each value that a message's pattern names stands for.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace belfry::cli::decode {

enum class Role : std::uint8_t {
  status,
  constant,
  same_status,
  syndrome,
  syndrome_as_status,
  local_operation,
  vendor,
  hardware,
  hardware_type,
  raw_hardware_type,
  qpn,
  index,
  older_index,
  opcode_and_qpn,
  operation,
  kind,
  receive,
  request,
  older_card,
  ethernet,
  fact,  ///< It is only shown, under its name.
};

/// Nothing if no pattern may use that name.
constexpr std::optional<Role> role_of(std::string_view name) {
  constexpr std::pair<std::string_view, Role> roles[] = {
      {"status", Role::status},
      {"constant", Role::constant},
      {"same status", Role::same_status},
      {"syndrome", Role::syndrome},
      {"syndrome as status", Role::syndrome_as_status},
      {"local operation", Role::local_operation},
      {"vendor", Role::vendor},
      {"hardware", Role::hardware},
      {"hardware type", Role::hardware_type},
      {"raw hardware type", Role::raw_hardware_type},
      {"qpn", Role::qpn},
      {"index", Role::index},
      {"older index", Role::older_index},
      {"opcode and qpn", Role::opcode_and_qpn},
      {"operation", Role::operation},
      {"kind", Role::kind},
      {"receive", Role::receive},
      {"request", Role::request},
      {"older card", Role::older_card},
      {"ethernet", Role::ethernet}};
  constexpr std::string_view facts[] = {
      "CQ number",     "NCCL request", "device",     "inline bytes", "length",         "lkey",
      "local address", "peer",         "peer's LID", "peer's QP",    "remote address", "rkey"};
  for (const auto& [known, role] : roles) {
    if (name == known) return role;
  }
  for (const std::string_view known : facts) {
    if (name == known) return Role::fact;
  }
  return std::nullopt;
}

}  // namespace belfry::cli::decode
