// Reads the settings from the environment, and works out what they imply.
#include <belfry/settings.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <belfry/hal/base/error.hpp>

#include "hal/base/random.hpp"
#include "hal/base/text.hpp"
#include "hal/gpu/cpu/nvidia.hpp"
#include "src/settings/launcher_variables.hpp"
#include "src/settings/table.hpp"

namespace belfry {
namespace {

/// Every variable that the library or the compiler driver reads.
std::vector<std::string> known_variables() {
  std::vector<std::string> names{"BELFRY_CC",
                                 "BELFRY_CXX",
                                 launch::rank_variable,
                                 launch::size_variable,
                                 launch::socket_variable,
                                 launch::schedule_variable,
                                 launch::checker_variable,
                                 launch::lanes_variable,
                                 launch::pmix_claim_variable};
  for (const Setting& setting : settings_table()) names.push_back(setting.variable());
  return names;
}

/// The variables that are set and have `prefix`, but are not `known`.
std::vector<std::string> strangers(std::string_view prefix, const std::vector<std::string>& known) {
  std::vector<std::string> found;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string name(assignment.substr(0, assignment.find('=')));
    const std::string_view own_prefix =
        name.starts_with(vnic_variable_prefix) ? vnic_variable_prefix : variable_prefix;
    if (own_prefix == prefix && name.starts_with(prefix) && !variable_value(name.c_str()).empty() &&
        std::ranges::count(known, name) == 0) {
      found.push_back(name);
    }
  }
  return found;
}

/// rocSHMEM's two ways to say which PEs use loads and stores.
void read_rocshmem_backend(Settings& settings) {
  constexpr const char* backend_name = "ROCSHMEM_BACKEND";
  constexpr const char* unmixed_name = "ROCSHMEM_DISABLE_MIXED_IPC";
  if (const std::string_view typed = variable_value(unmixed_name); !typed.empty()) {
    const std::optional<bool> unmixed = text::parse_switch(text::normalized(typed));
    if (!unmixed) throw Error(text::refusal(unmixed_name, typed, "0 or 1"));
    if (*unmixed) settings.pes_per_node = 1;
  }
  const std::string_view typed = variable_value(backend_name);
  const std::string backend = text::normalized(typed);
  if (backend == "ipc") {
    settings.pes_per_node = most_pes_per_node;
  } else if (!backend.empty() && backend != "gda" && backend != "ro") {
    throw Error(text::refusal(backend_name, typed, "ipc, gda or ro"));
  }
}

void read_variables(const Setting& setting, Settings& settings) {
  const std::string own = setting.variable();
  if (const std::string_view typed = variable_value(own.c_str()); !typed.empty()) {
    setting.assign(settings, typed, own);
    return;
  }
  for (const std::string& foreign : setting.foreign_variables) {
    const std::string_view typed = variable_value(foreign.c_str());
    if (typed.empty()) continue;
    if (setting.value.read(settings, setting.value.adapt(text::normalized(typed)))) return;
    throw Error(text::refusal(foreign, typed, setting.value.accepted));
  }
}

}  // namespace

std::string_view variable_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || text::normalized(value).empty() ? "" : value;
}

std::vector<std::string> unknown_variables() {
  return strangers(variable_prefix, known_variables());
}

void refuse_misspelt_variables(std::string_view prefix, const std::vector<std::string>& known) {
  // The prefix would make every name look close.
  std::vector<std::string> suffixes = known;
  for (std::string& name : suffixes) name.erase(0, prefix.size());
  for (const std::string& name : strangers(prefix, known)) {
    if (const auto meant = text::closest(name.substr(prefix.size()), suffixes)) {
      throw Error(fmt::format("{} is not a setting; did you mean {}{}?", name, prefix, *meant));
    }
  }
}

Settings Settings::from_environment() {
  refuse_misspelt_variables(variable_prefix, known_variables());
  Settings settings;
  read_rocshmem_backend(settings);
  for (const Setting& setting : settings_table()) {
    read_variables(setting, settings);
  }
  imply_simulator(settings);
  return settings;
}

void imply_simulator(Settings& settings) {
  const char* needs = settings.seed              ? "a seed"
                      : !settings.faults.empty() ? "a fault"
                      : !settings.trace.empty()  ? "a trace"
                                                 : nullptr;
  if (needs == nullptr) return;
  if (settings.nic != NicKind::automatic && settings.nic != NicKind::sim) {
    throw Error(fmt::format("{} needs the simulated NIC, but {} was asked for; drop one of the two",
                            needs, name_of(settings.nic)));
  }
  settings.nic = NicKind::sim;
}

hal::executor::Options executor_options(const Settings& settings, int rank) {
  hal::executor::Options options = settings.executor;
  if (const char* refusal = hal::executor::wave_refusal(options)) throw Error(refusal);
  if (settings.seed && options.scatter_seed == 0) {
    options.scatter_seed = hal::Random(~*settings.seed, rank).next() | 1;
  }
  return options;
}

// Reading back what each field shows keeps the limits in one place.
void Settings::validate() const {
  Settings scratch;
  for (const Setting& setting : settings_table()) {
    setting.assign(scratch, setting.value.show(*this), "setting " + setting.name);
  }
}

}  // namespace belfry
