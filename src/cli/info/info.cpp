#include "src/cli/info/info.hpp"

#include <fmt/core.h>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/mlx5/nic.hpp"
#include "src/backend/nic_choice.hpp"
#include "src/backend/port_filter.hpp"
#include "src/cli/info/inventory.hpp"
#include "src/settings/table.hpp"

namespace belfry::cli {
namespace {

void print_section(std::string_view title, const Lines& lines) {
  fmt::print("\n{}\n", title);
  for (const std::string& line : lines) fmt::print("  {}\n", line);
}

std::string describe_choice(Settings settings, NicKind asked) {
  settings.nic = asked;
  try {
    const NicChoice choice = choose_nic(settings);
    if (asked != NicKind::automatic) return name_of(asked) + " is available";
    return fmt::format("auto picks {}: {}", name_of(choice.kind), choice.reason);
  } catch (const Error& error) {
    return error.what();
  }
}

Lines describe_nic(const Settings& settings) {
  Lines lines{describe_choice(settings, NicKind::automatic)};
  try {
    if (!hal::rdma::list_devices().devices.empty()) {
      hal::mlx5::choose_path(port_filter_of(settings), settings.transport == Transport::dc);
    }
  } catch (const Error& error) {
    lines.push_back(fmt::format("it prefers mlx5, but {}", error.what()));
  }
  if (settings.nic != NicKind::automatic) lines.push_back(describe_choice(settings, settings.nic));
  return lines;
}

Lines describe_settings(const Settings& settings) {
  Lines lines;
  for (const Setting& setting : settings_table()) {
    const std::string value = setting.value.show(settings);
    const std::string usual = setting.value.show(Settings{});
    lines.push_back(fmt::format("{:<19}{:<24}{}{}", setting.option(), setting.variable(), value,
                                value == usual ? "" : fmt::format(" (default: {})", usual)));
  }
  for (const std::string& name : unknown_variables()) {
    lines.push_back(name + " is set, but is not a setting");
  }
  return lines;
}

}  // namespace

void print_info(const Settings& settings) {
  fmt::print("belfry {}\n", BELFRY_VERSION);
  print_section("RDMA devices", describe_rdma_devices(settings));
  print_section("NIC", describe_nic(settings));
  print_section("GPUs", describe_gpus("/"));
  if (const Lines lines = describe_gpu_direct("/"); !lines.empty()) {
    print_section("Between GPU and NIC", lines);
  }
  print_section("Compilers for belfry cc --gpu", describe_compilers());
  print_section("Settings", describe_settings(settings));
}

}  // namespace belfry::cli
