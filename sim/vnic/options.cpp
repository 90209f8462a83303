#include "sim/vnic/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/soft/fault_spec.hpp"
#include "sim/vnic/port_tables.hpp"

namespace belfry::sim::vnic {
namespace {

template <class Number>
bool read_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end();
}

template <bool Options::* Member>
bool assign_switch(Options& options, std::string_view text) {
  options.*Member = text == "on" || text == "yes" || text == "1" || text == "true";
  return options.*Member || text == "off" || text == "no" || text == "0" || text == "false";
}

constexpr std::array table{
    OptionRow{"--devices", "BELFRY_VNIC_DEVICES", "N", "How many devices each process sees [1]",
              "a whole number from 1 to 16",
              [](Options& options, std::string_view text) {
                return read_number(text, options.devices) && options.devices - 1 < limits::devices;
              }},
    OptionRow{"--link", "BELFRY_VNIC_LINK", "infiniband|roce", "The kind of port [infiniband]",
              "infiniband or roce",
              [](Options& options, std::string_view text) {
                options.roce = text == "roce" || text == "ethernet";
                return options.roce || text == "infiniband" || text == "ib";
              }},
    OptionRow{"--port", "BELFRY_VNIC_PORT", "up|down", "The state of the port [up]", "up or down",
              [](Options& options, std::string_view text) {
                options.port_down = text == "down";
                return options.port_down || text == "up" || text == "active";
              }},
    OptionRow{"--gids", "BELFRY_VNIC_GIDS", "all|link-local|none",
              "The GIDs that a RoCE port has [all]", "all, link-local or none",
              [](Options& options, std::string_view text) {
                if (text == "none") options.gids = Gids::none;
                if (text == "link-local") options.gids = Gids::link_local;
                return options.gids != Gids::all || text == "all";
              }},
    OptionRow{
        "--pkey-index", "BELFRY_VNIC_PKEY_INDEX", "N",
        "Where an InfiniBand port keeps partition key 0xffff [0]", "a whole number from 0 to 15",
        [](Options& options, std::string_view text) {
          return read_number(text, options.pkey_index) && options.pkey_index < infiniband_pkeys;
        }},
    OptionRow{"--memlock", "BELFRY_VNIC_MEMLOCK", "SIZE",
              "The memory that a process may pin [unlimited]", "a size in bytes, or unlimited",
              [](Options& options, std::string_view text) {
                return text == "unlimited" || read_number(text, options.memlock.emplace());
              }},
    OptionRow{"--fault", "BELFRY_VNIC_FAULT", "SPEC",
              "Inject faults, such as link-down:pe=1:wqe=20 or delay:50us",
              "a fault like link-down:wqe=N; in revoke:wqe=N and fail-queues:wqe=N, N is 2 or more",
              [](Options& options, std::string_view text) {
                options.faults = device_faults(text);
                return std::ranges::none_of(options.faults, [](const hal::Fault& fault) {
                  return strikes_objects(fault) && fault.wqe < 2;
                });
              }},
    OptionRow{"--adaptive-routing", "BELFRY_VNIC_ADAPTIVE_ROUTING", nullptr,
              "Let a queue pair's writes land out of order", "on or off",
              assign_switch<&Options::adaptive_routing>},
    OptionRow{
        "--seed", "BELFRY_VNIC_SEED", "N", "Draw delays and adaptive routing from it [1]",
        "a whole number",
        [](Options& options, std::string_view text) { return read_number(text, options.seed); }},
    OptionRow{"--bond", "BELFRY_VNIC_BOND", nullptr, "Make the RoCE port a bond of two",
              "on or off", assign_switch<&Options::bond>},
    OptionRow{"--devx", "BELFRY_VNIC_DEVX", "on|off", "Take firmware commands [on]", "on or off",
              assign_switch<&Options::devx>},
    OptionRow{"--gpu-memory", "BELFRY_VNIC_GPU_MEMORY", "on|off",
              "Take GPU memory, as peer memory or a dma-buf [on]", "on or off",
              assign_switch<&Options::gpu_memory>},
    OptionRow{"--log", "BELFRY_VNIC_LOG", nullptr,
              "Say where each queue and region is, and how its packets travel", "on or off",
              assign_switch<&Options::log>},
    OptionRow{"--explain", "BELFRY_VNIC_EXPLAIN", nullptr,
              "Say why each command was refused and each WQE failed", "on or off",
              assign_switch<&Options::explain>},
    OptionRow{"--wire", "BELFRY_VNIC_WIRE", nullptr, "Print each doorbell, WQE and CQE",
              "on or off", assign_switch<&Options::wire>},
    OptionRow{"--trace", "BELFRY_VNIC_TRACE", "FILE", "Record the traffic, for `belfry replay`",
              "a file",
              [](Options& options, std::string_view text) {
                options.trace = text;
                return true;
              },
              true},
};

}  // namespace

std::vector<hal::Fault> device_faults(std::string_view typed) {
  std::vector<hal::Fault> faults = hal::parse_faults(typed);
  for (const hal::Fault& fault : faults) {
    if (!hal::strikes_at_wqe(fault)) {
      throw Error(
          fmt::format("the fault {} changes Belfry's own queues; give it to `belfry run --fault`",
                      hal::name_of(fault.kind)));
    }
    if (fault.kind != hal::Fault::Kind::fail_queues) hal::validate(fault, INT_MAX);
  }
  return faults;
}

void Options::keep_faults_of(int pe) {
  std::erase_if(faults, [&](const hal::Fault& fault) { return fault.pe.value_or(pe) != pe; });
}

std::span<const OptionRow> option_table() { return table; }

Options Options::from_environment() {
  Options options;
  for (const OptionRow& row : table) {
    const char* text = std::getenv(row.variable);
    if (text != nullptr && *text != '\0' && !row.assign(options, text)) {
      throw Error(fmt::format("{} is '{}'; use {}", row.variable, text, row.accepted));
    }
  }
  if (options.roce && options.pkey_index != 0) {
    throw Error("a RoCE port has only one partition key; leave out --pkey-index or --link roce");
  }
  if (!options.roce && options.gids != Gids::all) {
    throw Error("an InfiniBand port always has its GID; add --link roce or leave out --gids");
  }
  if (!options.roce && options.bond) {
    throw Error("only Ethernet ports are bonded; add --link roce or leave out --bond");
  }
  return options;
}

}  // namespace belfry::sim::vnic
