#include "hal/nic/soft/fault_spec.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string>

#include <belfry/hal/base/error.hpp>

#include "hal/base/text.hpp"
#include "hal/nic/soft/decoder.hpp"

namespace belfry::hal {
namespace {

using namespace std::chrono_literals;
using Kind = Fault::Kind;
using Names = std::vector<std::string>;

/// In the order of Kind.
constexpr std::array kind_names{"delay",  "stall",       "error", "link-down",  "kill",
                                "revoke", "tiny-queues", "wrap",  "fail-queues"};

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

Names split(std::string_view whole, std::string_view separators) {
  Names parts;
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
std::size_t choose(std::string typed, const Names& names, std::string_view what) {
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
  const Names names(kind_names.begin(), kind_names.end());
  return static_cast<Kind>(choose(typed, names, "a fault"));
}

std::uint8_t syndrome_of(const std::string& typed) {
  if (const auto number = text::parse_count(typed)) {
    if (*number <= UINT8_MAX && is_error(static_cast<Syndrome>(*number))) {
      return static_cast<std::uint8_t>(*number);
    }
  }
  Names names;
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

Names keys_of(Kind kind) {
  if (kind == Kind::delay || kind == Kind::stall) return {"pe", "wqe", "time"};
  if (kind == Kind::error) return {"pe", "wqe", "syndrome"};
  return {"pe", "wqe"};
}

void assign(Fault& fault, const std::string& part) {
  const std::string name = name_of(fault.kind);
  if (!strikes_at_wqe(fault)) throw Error(fmt::format("{} takes no '{}'", name, part));
  const Names keys = keys_of(fault.kind);
  const Names halves = split(part, "=");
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

std::string name_of(Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

bool strikes_at_wqe(const Fault& fault) {
  return fault.kind != Kind::tiny_queues && fault.kind != Kind::wrap;
}

void validate(const Fault& fault, int n_pes) {
  const auto refuse = [&](const std::string& problem) {
    throw Error(fmt::format("the fault {} {}", name_of(fault.kind), problem));
  };
  if (const int pe = fault.pe.value_or(0); pe < 0 || pe >= n_pes) {
    refuse(fmt::format("is for PE {}, but the job's PEs are 0 to {}", pe, n_pes - 1));
  }
  if (fault.kind == Kind::fail_queues) refuse("is only for `belfry vnic --fault`; use error");
  if (fault.wqe == 0) refuse("is for WQE 0, but they are counted from 1");
  if (fault.time && (*fault.time <= 0s || *fault.time > 1h)) {
    refuse("needs a time from 1 ns to 1 hour");
  }
  if (!is_error(static_cast<Syndrome>(fault.syndrome))) {
    refuse(fmt::format("has syndrome {:#04x}, which no error CQE has", fault.syndrome));
  }
}

std::vector<Fault> parse_faults(std::string_view typed) {
  std::vector<Fault> faults;
  if (text::normalized(typed) == "none") return faults;
  for (const std::string& item : split(typed, ",;")) {
    Names parts = split(item, ":");
    if (parts.empty()) continue;
    // People also write "delay=50us", and "kill,pe=1".
    const Names halves = split(parts[0], "=");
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
  for (const Fault& fault : parse_faults(typed)) validate(fault, n_pes);
}

}  // namespace belfry::hal
