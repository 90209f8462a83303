// What a virtual device presents. Each process reads this from its environment when it first opens
// the device, so a wrapper can give one process of a job a fault of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace belfry::sim::vnic {

enum class Gids : std::uint8_t { all, link_local, none };

enum class Fault : std::uint8_t { revoke_keys, fail_queues };

std::optional<Fault> fault_named(std::string_view name);

struct Options {
  bool roce = false;
  bool port_down = false;
  Gids gids = Gids::all;
  /// Where the partition table holds the default partition's full-member key.
  std::uint16_t pkey_index = 0;
  /// The bytes that a process may pin.
  std::optional<std::uint64_t> memlock;
  std::optional<Fault> fault;
  /// The fault strikes once the process has posted this many WQEs.
  std::uint64_t fault_after = 0;
  /// Say on standard error why a command was refused or a WQE failed.
  bool explain = false;

  /// Throws Error if a variable has a bad value.
  static Options from_environment();
};

struct OptionRow {
  const char* option;
  const char* variable;
  const char* placeholder;  ///< Null for a switch, whose variable is "on" or "off".
  const char* help;
  const char* accepted;
  /// Gives whether the text, which is in lower case, is accepted.
  bool (*assign)(Options& options, std::string_view text);
};

std::span<const OptionRow> option_table();

}  // namespace belfry::sim::vnic
