#include "src/join/fault_spec.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string>

#include <belfry/hal/error.hpp>

#include "hal/soft_nic/decoder.hpp"
#include "sim/model/injector.hpp"
#include "src/settings/table.hpp"
#include "src/settings/text.hpp"

namespace belfry {
namespace {

using hal::Syndrome;
using sim::Fault;
using Kind = Fault::Kind;
using Words = std::vector<std::string>;

struct NamedSyndrome {
  const char* name;
  Syndrome syndrome;
};

constexpr std::array<NamedSyndrome, 13> syndromes{{
    {"local-length", Syndrome::local_length},
    {"local-operation", Syndrome::local_operation},
    {"local-protection", Syndrome::local_protection},
    {"flushed", Syndrome::flushed},
    {"window-bind", Syndrome::window_bind},
    {"bad-response", Syndrome::bad_response},
    {"local-access", Syndrome::local_access},
    {"remote-invalid-request", Syndrome::remote_invalid_request},
    {"remote-access", Syndrome::remote_access},
    {"remote-operation", Syndrome::remote_operation},
    {"retries-exceeded", Syndrome::retries_exceeded},
    {"rnr-retries-exceeded", Syndrome::rnr_retries_exceeded},
    {"remote-abort", Syndrome::remote_abort},
}};

Words split(std::string_view whole, std::string_view separators) {
  Words parts;
  for (std::size_t start = 0; start <= whole.size();) {
    const std::size_t end = std::min(whole.find_first_of(separators, start), whole.size());
    if (std::string part = text::normalized(whole.substr(start, end - start)); !part.empty()) {
      parts.push_back(std::move(part));
    }
    start = end + 1;
  }
  return parts;
}

/// The index of `typed` among `names`.
std::size_t choose(std::string typed, const Words& names, std::string_view what) {
  std::ranges::replace(typed, '_', '-');
  std::ranges::replace(typed, ' ', '-');
  const auto found = std::ranges::find(names, typed);
  if (found != names.end()) return found - names.begin();
  const auto meant = text::closest(typed, names);
  throw Error(fmt::format("'{}' is not {}; {}", typed, what,
                          meant ? fmt::format("did you mean {}?", *meant)
                                : fmt::format("use {}", fmt::join(names, ", "))));
}

Kind kind_of(const std::string& typed) {
  Words names;
  for (int kind = 0; kind <= static_cast<int>(Kind::wrap); ++kind) {
    names.push_back(sim::name_of(static_cast<Kind>(kind)));
  }
  return static_cast<Kind>(choose(typed, names, "a fault"));
}

std::uint8_t syndrome_of(const std::string& typed) {
  if (const auto number = text::parse_count(typed)) {
    if (*number <= UINT8_MAX && hal::is_error(static_cast<Syndrome>(*number))) {
      return static_cast<std::uint8_t>(*number);
    }
  }
  Words names;
  for (const NamedSyndrome& each : syndromes) names.emplace_back(each.name);
  const Syndrome named =
      syndromes.at(choose(typed, names, "a syndrome (write hex as 0x13)")).syndrome;
  return static_cast<std::uint8_t>(named);
}

std::uint64_t count_of(const std::string& key, const std::string& typed, std::uint64_t most) {
  const auto count = text::parse_count(typed);
  if (!count || *count > most) throw Error(text::refusal(key, typed, "a whole number"));
  return *count;
}

Words keys_of(Kind kind) {
  if (kind == Kind::delay || kind == Kind::stall) return {"pe", "wqe", "time"};
  if (kind == Kind::error) return {"pe", "wqe", "syndrome"};
  return {"pe", "wqe"};
}

void assign(Fault& fault, const std::string& part) {
  const std::string name = sim::name_of(fault.kind);
  if (!sim::strikes_at_wqe(fault)) throw Error(fmt::format("{} takes no '{}'", name, part));
  const Words keys = keys_of(fault.kind);
  const Words halves = split(part, "=");
  // A time or a syndrome needs no name.
  if (halves.size() != 2 && (keys.size() == 2 || part.find('=') != std::string::npos)) {
    throw Error(fmt::format("'{}' is ambiguous; write it like {}:pe=1:wqe=20", part, name));
  }
  const std::string& key =
      halves.size() == 2 ? keys.at(choose(halves[0], keys, "a parameter of " + name)) : keys.back();
  const std::string& value = halves.back();
  if (key == "pe") {
    fault.pe = static_cast<int>(count_of(key, value, INT_MAX));
  } else if (key == "wqe") {
    fault.wqe = count_of(key, value, UINT64_MAX);
  } else if (key == "syndrome") {
    fault.syndrome = syndrome_of(value);
  } else {
    fault.time = text::parse_short_time(value);
    if (!fault.time)
      throw Error(text::refusal(name, value, "a time with its unit, such as 50us or 2ms"));
  }
}

}  // namespace

std::vector<Fault> parse_faults(std::string_view typed) {
  std::vector<Fault> faults;
  if (text::normalized(typed) == "none") return faults;
  for (const std::string& item : split(typed, ",;")) {
    Words parts = split(item, ":");
    if (parts.empty()) continue;
    // People also write "delay=50us", and "kill,pe=1".
    const Words halves = split(parts[0], "=");
    const bool continues = !faults.empty() && halves.size() == 2 &&
                           std::ranges::count(keys_of(faults.back().kind), halves[0]) != 0;
    if (!continues) {
      faults.push_back({.kind = kind_of(halves.size() == 2 ? halves[0] : parts[0])});
      parts[0] = halves.size() == 2 ? halves[1] : "";
    }
    for (const std::string& part : parts) {
      if (!part.empty()) assign(faults.back(), part);
    }
  }
  return faults;
}

void require_valid_faults(std::string_view typed, int n_pes) {
  for (const Fault& fault : parse_faults(typed)) sim::validate(fault, n_pes);
}

}  // namespace belfry
