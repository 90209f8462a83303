// The one list of settings. Options, variables, validation and `belfry info` all come from it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <belfry/settings.hpp>

namespace belfry {

inline constexpr std::string_view variable_prefix = "BELFRY_";
/// `belfry vnic` has a table of its own.
inline constexpr std::string_view vnic_variable_prefix = "BELFRY_VNIC_";
inline constexpr int most_pes_per_node = 1 << 20;
inline constexpr std::uint32_t most_queues_per_peer = 64;

/// How one field of Settings is read from text and written as text.
struct SettingValue {
  /// Stands for the value in help. Empty for a switch, whose option needs no value.
  std::string placeholder;
  /// Completes the sentence "give ...".
  std::string accepted;
  /// Takes normalized text. False if it is malformed or outside the limits.
  std::function<bool(Settings&, std::string_view)> read;
  /// Exact: `read` accepts the result just when the field is within its limits.
  std::function<std::string(const Settings&)> show;
  /// Turns normalized text that was meant for another library into the least value of ours that
  /// gives as much. Text that cannot be turned comes back as it was.
  std::function<std::string(std::string_view)> adapt = [](std::string_view text) {
    return std::string(text);
  };
  /// `read` takes the text as it was typed.
  bool verbatim = false;
  /// If its option is given several times, the values are joined with commas.
  bool is_list = false;
};

struct Setting {
  std::string name;
  std::string help;
  SettingValue value;
  /// Other libraries' variables for it. Ours wins, and then the first of these that is set.
  std::vector<std::string> foreign_variables{};
  /// Its heading in --help.
  std::string_view group{};

  [[nodiscard]] std::string option() const { return "--" + name; }
  [[nodiscard]] std::string variable() const;
  [[nodiscard]] bool is_switch() const { return value.placeholder.empty(); }

  /// Throws Error, naming `source`, if `typed` is not accepted.
  void assign(Settings& settings, std::string_view typed, std::string_view source) const;
};

std::span<const Setting> settings_table();

/// Reads normalized text as OpenSHMEM and NVSHMEM do: they ignore whatever follows the multiplier.
std::optional<std::uint64_t> parse_foreign_size(std::string_view text);

/// The variable's value. Empty if it is unset or blank.
std::string_view variable_value(const char* name);

/// The BELFRY_* variables that are set but mean nothing to Belfry.
std::vector<std::string> unknown_variables();

/// Throws Error, with a suggestion, for a variable with `prefix` that only resembles a `known` one.
/// A name that resembles none, such as BELFRY_ROOT, is the user's own business.
void refuse_misspelt_variables(std::string_view prefix, const std::vector<std::string>& known);

/// Makes `auto` the simulator if a setting needs it. Throws Error if another NIC is named.
void imply_simulator(Settings& settings);

/// The executor's options for one PE, which a seed scatters.
hal::executor::Options executor_options(const Settings& settings, int rank);

/// The NIC as options spell it.
std::string name_of(NicKind nic);

}  // namespace belfry
