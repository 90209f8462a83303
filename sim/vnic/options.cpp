#include "sim/vnic/options.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstdlib>

#include <belfry/hal/error.hpp>

#include "sim/vnic/port_tables.hpp"

namespace belfry::sim::vnic {
namespace {

template <class Number>
bool read_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end();
}

constexpr std::array table{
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
    OptionRow{"--inject", "BELFRY_VNIC_INJECT", "FAULT@N",
              "revoke-keys or fail-queues, once a process has posted N WQEs",
              "revoke-keys@N or fail-queues@N, where N counts WQEs",
              [](Options& options, std::string_view text) {
                const std::size_t at = text.find('@');
                options.fault = fault_named(text.substr(0, at));
                return options.fault && at != std::string_view::npos &&
                       read_number(text.substr(at + 1), options.fault_after) &&
                       options.fault_after > 0;
              }},
    OptionRow{"--explain", "BELFRY_VNIC_EXPLAIN", nullptr,
              "Say why each command was refused and each WQE failed", "on or off",
              [](Options& options, std::string_view text) {
                options.explain = text == "on" || text == "1" || text == "true";
                return options.explain || text == "off" || text == "no" || text == "0" ||
                       text == "false";
              }},
};

}  // namespace

std::optional<Fault> fault_named(std::string_view name) {
  if (name == "revoke-keys") return Fault::revoke_keys;
  if (name == "fail-queues") return Fault::fail_queues;
  return std::nullopt;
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
  return options;
}

}  // namespace belfry::sim::vnic
