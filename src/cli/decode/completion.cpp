#include "src/cli/decode/completion.hpp"

#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <map>

#include "src/cli/decode/fields.hpp"
#include "src/cli/decode/syndromes.hpp"

namespace belfry::cli::decode {
namespace {

/// Calls `visit` with each pair of the fields that two reports of one completion must agree on.
void visit_fields(Completion& a, const Completion& b, auto visit) {
  visit(a.is_receive, b.is_receive);
  visit(a.syndrome, b.syndrome);
  visit(a.status, b.status);
  visit(a.vendor, b.vendor);
  visit(a.hardware, b.hardware);
  visit(a.hardware_type, b.hardware_type);
  visit(a.opcode, b.opcode);
  visit(a.qpn, b.qpn);
  visit(a.index, b.index);
}

bool absorb(Completion& first, Completion& next) {
  constexpr std::size_t most_lines_apart = 4;
  if (next.line > first.last_line + most_lines_apart || !first.syndrome || !next.syndrome ||
      std::ranges::find(first.sources, next.sources.front()) != first.sources.end()) {
    return false;
  }
  // The older drivers print their line for one syndrome only, whatever the dump below it holds.
  if (first.older_card && next.older_card && first.qpn && first.qpn == next.qpn &&
      first.syndrome != next.syndrome) {
    next.notes.push_back(
        fmt::format("the dump disagrees with the driver's line: its syndrome is {:#04x}",
                    static_cast<int>(*next.syndrome)));
    next.syndrome = first.syndrome;
  }
  // On an Ethernet receive queue, a CQE has a flow tag in place of the QP number.
  if (first.ethernet && first.is_receive == true && first.qpn && !next.ethernet &&
      first.syndrome == next.syndrome)
    next.qpn.reset();
  bool agree = true;
  visit_fields(first, next, [&](const auto& a, const auto& b) { agree &= !a || !b || a == b; });
  if (!agree) return false;
  visit_fields(first, next, [](auto& a, const auto& b) {
    if (!a) a = b;
  });
  first.last_line = std::max(first.last_line, next.last_line);
  first.older_card |= next.older_card;
  first.ethernet |= next.ethernet;
  first.sources.push_back(next.sources.front());
  first.facts.insert(first.facts.end(), next.facts.begin(), next.facts.end());
  first.notes.insert(first.notes.end(), next.notes.begin(), next.notes.end());
  return true;
}

/// A cause stays in the list unless what is known rules it out.
bool may_apply(Applies applies, const Completion& completion) {
  const bool receive = completion.is_receive.value_or(false);
  const auto opcode_is = [&](auto test) { return !completion.opcode || test(*completion.opcode); };
  switch (applies) {
    case Applies::always: return true;
    case Applies::requests: return !receive;
    case Applies::receives: return completion.is_receive.value_or(true);
    case Applies::ethernet: return completion.ethernet && !receive;
    case Applies::atomics: return !receive && !completion.ethernet && opcode_is(is_atomic);
    case Applies::sends: return receive || opcode_is(is_send);
    case Applies::replies: break;
  }
  return receive || opcode_is([](std::uint8_t opcode) {
           return is_atomic(opcode) || opcode == MLX5_OPCODE_RDMA_READ;
         });
}

/// Null if there is none, or if the source speaks of another card or hardware syndrome.
const VendorCode* vendor_code_of(const Completion& completion) {
  if (completion.older_card) return nullptr;
  for (const VendorCode& code : vendor_codes()) {
    if (code.syndrome == completion.syndrome && code.vendor == completion.vendor &&
        (code.hardware == 0 || completion.hardware.value_or(code.hardware) == code.hardware)) {
      return &code;
    }
  }
  return nullptr;
}

std::string vendor_meaning(const Completion& completion) {
  const VendorCode* code = vendor_code_of(completion);
  if (code == nullptr) {
    return *completion.vendor == 0 ? "none" : "Belfry knows no public explanation";
  }
  if (code->hardware == 0 || completion.hardware) return std::string(code->meaning);
  return fmt::format("if the hardware syndrome is {:#04x}, {}", code->hardware, code->meaning);
}

std::vector<Fact> facts_of(const Completion& completion) {
  std::vector<Fact> facts;
  const auto byte = [](auto value) { return fmt::format("{:#04x}", static_cast<unsigned>(value)); };
  const Status* status = completion.status ? status_numbered(*completion.status) : nullptr;
  if (completion.syndrome) {
    facts.push_back(
        {"syndrome", byte(*completion.syndrome), std::string(hal::name(*completion.syndrome))});
    status = status_of(*completion.syndrome);
  }
  if (status != nullptr) {
    facts.push_back({"verbs status", std::to_string(status->number),
                     fmt::format("IBV_WC_{}", status->constant)});
  }
  if (completion.vendor) {
    facts.push_back({"vendor syndrome", byte(*completion.vendor),
                     fmt::format("{}: {}", *completion.vendor, vendor_meaning(completion))});
    if (const VendorCode* code = vendor_code_of(completion)) {
      facts.push_back({"", "", fmt::format("source: {}", code->source)});
    }
  }
  if (completion.hardware.value_or(0) != 0) {
    facts.push_back(
        {"hardware syndrome", byte(*completion.hardware),
         completion.hardware_type ? fmt::format("of type {}", *completion.hardware_type) : ""});
  }
  if (completion.opcode) {
    facts.push_back({completion.failed ? "failed opcode" : "opcode", byte(*completion.opcode),
                     std::string(opcode_name(*completion.opcode))});
  } else if (completion.is_receive) {
    facts.push_back({"queue", *completion.is_receive ? "receive" : "send"});
  }
  if (completion.qpn) {
    facts.push_back(
        {"QP number", fmt::format("{:#08x}", *completion.qpn), std::to_string(*completion.qpn)});
  }
  if (completion.index) {
    facts.push_back({"WQE index", fmt::format("{:#06x}", *completion.index),
                     std::to_string(*completion.index)});
  }
  facts.insert(facts.end(), completion.facts.begin(), completion.facts.end());
  return facts;
}

/// Such as ", QP 0x101, WQE index 0x7".
std::string place_of(const Completion& completion) {
  return (completion.qpn ? fmt::format(", QP {:#x}", *completion.qpn) : "") +
         (completion.index ? fmt::format(", WQE index {:#x}", *completion.index) : "");
}

std::string outcome_of(const Completion& completion) {
  if (!completion.failed) return "success";
  if (completion.syndrome) return std::string(hal::name(*completion.syndrome));
  return std::string(completion.status ? status_numbered(*completion.status)->names.front()
                                       : "an error that the log does not name");
}

std::string list_others(std::span<const Completion* const> others) {
  constexpr std::size_t most_listed = 8;
  std::string text;
  for (const Completion* other : others.first(std::min(others.size(), most_listed))) {
    text += fmt::format("  Again at line {}{}\n", other->line, place_of(*other));
  }
  if (others.size() > most_listed)
    text += fmt::format("  And {} more\n", others.size() - most_listed);
  return text;
}

}  // namespace

void merge_reports(std::vector<Completion>& completions) {
  std::multimap<std::size_t, Completion*> by_line;
  for (Completion& completion : completions) by_line.emplace(completion.line, &completion);
  std::vector<Completion> merged;
  for (const auto& entry : by_line) {
    Completion& completion = *entry.second;
    if (merged.empty() || !absorb(merged.back(), completion))
      merged.push_back(std::move(completion));
  }
  completions = std::move(merged);
}

std::vector<std::vector<const Completion*>> group_alike(std::span<const Completion> completions) {
  const auto key_of = [](const Completion& c) {
    const auto number = [](const auto& field) {
      return field ? static_cast<std::int64_t>(*field) : -1;
    };
    return std::array{number(c.is_receive),       number(c.syndrome),    number(c.status),
                      number(c.vendor),           number(c.hardware),    number(c.opcode),
                      std::int64_t{c.older_card}, std::int64_t{c.failed}};
  };
  std::map<decltype(key_of({})), std::size_t> places;
  std::vector<std::vector<const Completion*>> groups;
  for (const Completion& completion : completions) {
    const auto [place, is_new] = places.emplace(key_of(completion), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&completion);
  }
  return groups;
}

std::string explain_alike(std::span<const Completion* const> group) {
  const Completion& completion = *group.front();
  std::string text =
      fmt::format("{} at line {}: {}, from ", completion.failed ? "Error completion" : "Completion",
                  completion.line, outcome_of(completion));
  for (const std::string_view& source : completion.sources) {
    text += fmt::format("{}{}", &source == completion.sources.data() ? "" : " and ", source);
  }
  text += '\n';
  for (const Fact& fact : facts_of(completion)) {
    text += fact.meaning.empty()
                ? fmt::format("  {:<18} {}\n", fact.name, fact.value)
                : fmt::format("  {:<18} {:<9} {}\n", fact.name, fact.value, fact.meaning);
  }
  if (completion.older_card) {
    text +=
        "  Note: this is not mlx5 but an older card (mlx4 or mthca), with its own layouts and "
        "vendor syndromes\n";
  }
  for (const std::string& note : completion.notes) text += fmt::format("  Note: {}\n", note);
  std::string_view title = "  Likely causes:\n";
  for (const Cause& cause : causes()) {
    if (cause.syndrome != completion.syndrome || !may_apply(cause.applies, completion)) continue;
    text += fmt::format("{}  - {}\n", title, cause.text);
    title = "";
  }
  return text + list_others(group.subspan(1));
}

std::string summary_of(const Completion& completion) {
  return outcome_of(completion) +
         (completion.opcode ? fmt::format(", {}", opcode_name(*completion.opcode)) : "") +
         place_of(completion);
}

}  // namespace belfry::cli::decode
