// What a virtual device presents. Each process reads this from its environment when it first opens
// the device, so a wrapper can give one process of a job a fault of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <belfry/hal/nic/fault.hpp>

namespace belfry::sim::vnic {

enum class Gids : std::uint8_t { all, link_local, none };

/// The faults of `--fault` that the device has. Throws Error for any other.
std::vector<hal::Fault> device_faults(std::string_view typed);

/// Whether the fault changes the device's keys or queue pairs, once it has taken the WQE before.
/// The model's injector has the others.
constexpr bool strikes_objects(const hal::Fault& fault) {
  return fault.kind == hal::Fault::Kind::revoke || fault.kind == hal::Fault::Kind::fail_queues;
}

struct Options {
  std::uint32_t devices = 1;
  bool roce = false;
  bool port_down = false;
  Gids gids = Gids::all;
  /// Where the partition table holds the default partition's full-member key.
  std::uint16_t pkey_index = 0;
  /// The bytes that a process may pin.
  std::optional<std::uint64_t> memlock;
  /// Each counts the WQEs of its own process on one device.
  std::vector<hal::Fault> faults;
  /// A queue pair's writes, reads and atomics may overtake each other.
  bool adaptive_routing = false;
  /// Of the delays, and of adaptive routing.
  std::uint64_t seed = 1;
  /// The RoCE port is a bond of two.
  bool bond = false;
  bool devx = true;
  /// The host has a peer-memory module, and a kernel that takes dma-bufs.
  bool gpu_memory = true;
  /// Say on standard error where each queue and region is, and how its packets travel.
  bool log = false;
  /// Say on standard error why a command was refused or a WQE failed.
  bool explain = false;
  /// Print each doorbell, WQE and completion on standard error.
  bool wire = false;
  /// The path of a trace that has been created, if any.
  std::string trace;

  /// Keeps only the faults that are for every process, or for this one.
  void keep_faults_of(int pe);

  /// Throws Error if a variable has a bad value.
  static Options from_environment();
};

struct OptionRow {
  const char* option;
  const char* variable;
  const char* placeholder;  ///< Null for a switch, whose variable is "on" or "off".
  const char* help;
  const char* accepted;
  /// Gives whether the text, which is in lower case, is accepted. It may throw Error to say why
  /// not.
  bool (*assign)(Options& options, std::string_view text);
  bool is_path = false;  ///< Its text keeps its case.
};

std::span<const OptionRow> option_table();

}  // namespace belfry::sim::vnic
