// A completion, as far as a CQE or a line of a log tells of it, and its explanation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hal/nic/soft/decoder.hpp"

namespace belfry::cli::decode {

/// A row of the explanation.
struct Fact {
  std::string_view name;
  std::string value;
  std::string meaning{};
};

struct Completion {
  std::size_t line = 0;
  std::size_t last_line = 0;
  std::vector<std::string_view> sources{};
  bool failed = true;
  bool older_card = false;
  bool ethernet = false;
  std::optional<bool> is_receive{};

  std::optional<hal::Syndrome> syndrome{};
  std::optional<std::uint32_t> status{};  ///< An ibv_wc_status that stands for no one syndrome.
  std::optional<std::uint32_t> vendor{};
  std::optional<std::uint32_t> hardware{};
  std::optional<std::uint32_t> hardware_type{};
  std::optional<std::uint8_t> opcode{};
  std::optional<std::uint32_t> qpn{};
  std::optional<std::uint32_t> index{};
  std::vector<Fact> facts{};
  std::vector<std::string> notes{};
};

/// Sorts by line, and joins neighbours that agree: a driver and the program above it often report
/// the same completion.
void merge_reports(std::vector<Completion>& completions);

/// Completions that differ only in where they happened, in the order of each group's first.
std::vector<std::vector<const Completion*>> group_alike(std::span<const Completion> completions);

/// Explains the first of a group, and lists the others.
std::string explain_alike(std::span<const Completion* const> group);

/// One line.
std::string summary_of(const Completion& completion);

}  // namespace belfry::cli::decode
