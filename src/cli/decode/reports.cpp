#include "src/cli/decode/reports.hpp"

#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <utility>

#include "src/cli/decode/messages.hpp"
#include "src/cli/decode/pattern.hpp"
#include "src/cli/decode/roles.hpp"
#include "src/cli/decode/syndromes.hpp"

namespace belfry::cli::decode {
namespace {

bool set_status(Completion& completion, std::uint64_t number) {
  const Status* status = status_numbered(number);
  if (status == nullptr) return false;
  if (status->syndrome == hal::Syndrome::none) {
    completion.status = status->number;
  } else {
    completion.syndrome = status->syndrome;
  }
  return true;
}

/// UCX's word for an opcode.
void set_operation(Completion& completion, std::string_view word) {
  constexpr std::pair<std::string_view, std::uint8_t> opcodes[] = {
      {"nop", MLX5_OPCODE_NOP},
      {"rdma_write", MLX5_OPCODE_RDMA_WRITE},
      {"rdma_read", MLX5_OPCODE_RDMA_READ},
      {"send", MLX5_OPCODE_SEND},
      {"send_imm", MLX5_OPCODE_SEND_IMM},
      {"cswap", MLX5_OPCODE_ATOMIC_CS},
      {"fetch_add", MLX5_OPCODE_ATOMIC_FA},
      {"masked_cswap", MLX5_OPCODE_ATOMIC_MASKED_CS},
      {"masked_fetch_add", MLX5_OPCODE_ATOMIC_MASKED_FA},
      {"mmo", MLX5_OPCODE_MMO}};
  if (word == "recv") completion.is_receive = true;
  for (const auto& [name, opcode] : opcodes) {
    if (word != name) continue;
    completion.opcode = opcode;
    completion.is_receive = false;
  }
}

bool set_misnamed_syndrome(Completion& completion, std::uint64_t number) {
  const auto syndrome = static_cast<hal::Syndrome>(number);
  if (!hal::is_error(syndrome)) return set_status(completion, number);
  completion.syndrome = syndrome;
  if (status_of(syndrome)->number != static_cast<std::uint32_t>(number)) {
    completion.notes.emplace_back(
        "the kernel misnames the error, by looking up the syndrome as a verbs status");
  }
  return true;
}

/// Gives false if the value shows that the text is not the message after all.
bool record(Completion& completion, const Capture& capture) {
  const std::uint64_t wide = capture.value.value_or(0);
  const auto value = static_cast<std::uint32_t>(wide);
  switch (role_of(capture.name).value()) {
    case Role::status: return set_status(completion, wide);
    case Role::constant: return capture.text.starts_with("ib") && set_status(completion, wide);
    case Role::same_status:
      return completion.syndrome && status_of(*completion.syndrome)->number == wide;
    case Role::syndrome:
      completion.syndrome = static_cast<hal::Syndrome>(value);
      return wide != 0 && wide <= UINT8_MAX;
    case Role::syndrome_as_status: return set_misnamed_syndrome(completion, wide);
    case Role::local_operation: completion.syndrome = hal::Syndrome::local_operation; break;
    case Role::vendor:
      if (capture.value) {
        completion.vendor = value;
      } else {
        completion.facts.push_back(
            {"vendor syndrome", std::string(capture.text), "ambiguous: it may be decimal or hex"});
      }
      break;
    case Role::hardware: completion.hardware = value; break;
    case Role::hardware_type: completion.hardware_type = value; break;
    case Role::raw_hardware_type: completion.hardware_type = value >> 4; break;
    case Role::qpn: completion.qpn = value; break;
    case Role::index: completion.index = value; break;
    case Role::older_index:
      // libmlx4 swaps these 16 bits as if they were 32.
      completion.index = value > UINT16_MAX ? value >> 16 : value;
      break;
    case Role::opcode_and_qpn:
      completion.opcode = static_cast<std::uint8_t>(value >> 24);
      completion.qpn = value & 0xffffff;
      completion.is_receive = false;
      break;
    case Role::operation: set_operation(completion, capture.text); break;
    case Role::kind: completion.is_receive = value == MLX5_CQE_RESP_ERR; break;
    case Role::receive: completion.is_receive = true; break;
    case Role::request: completion.is_receive = false; break;
    case Role::older_card: completion.older_card = true; break;
    case Role::ethernet: completion.ethernet = true; break;
    case Role::fact:
      completion.facts.push_back(
          {capture.name, std::string(capture.text.substr(0, capture.text.find(')')))});
      break;
  }
  return true;
}

std::optional<Completion> completion_of(const Message& message, const Captures& captures) {
  Completion completion{.sources = {message.source}};
  for (const Capture& capture : captures) {
    if (!record(completion, capture)) return std::nullopt;
  }
  if (!message.note.empty()) completion.notes.emplace_back(message.note);
  return completion;
}

/// Gives where the last of them ends.
std::size_t add_details(Completion& completion, const Message& message, std::string_view text) {
  std::size_t end = 0;
  Captures captures;
  for (const std::string_view pattern : message.details) {
    if (!pattern.empty()) end = std::max(end, search(pattern, text, captures).value_or(0));
  }
  for (const Capture& capture : captures) record(completion, capture);
  return end;
}

/// The lines as one text, so that a message can be wrapped anywhere.
class Log {
 public:
  explicit Log(std::span<const Line> lines) : lines_(lines) {
    for (const Line& line : lines) {
      starts_.push_back(text_.size());
      const bool is_comment = line.text.starts_with('#') || line.text.starts_with("//");
      text_ += (is_comment ? "" : lower_case(line.text)) + '\n';
    }
    starts_.push_back(text_.size());
  }

  [[nodiscard]] std::vector<Completion> reports() const {
    std::vector<Hit> hits = find_known();
    std::vector<Completion> reports;
    std::vector<bool> taken(lines_.size());
    for (std::size_t i = 0; i < hits.size(); ++i) {
      Hit& hit = hits[i];
      const std::size_t limit = std::min({i + 1 < hits.size() ? hits[i + 1].start : text_.size(),
                                          end_of_lines(hit.end - 1, 3), hit.end + longest_details});
      const std::size_t first = row_of(hit.start);
      const std::size_t last =
          process_of(first).empty() ? read_following(hit, limit) : read_own_lines(hit, limit);
      for (std::size_t row = first; row <= last; ++row) taken[row] = true;
      hit.completion.line = lines_[first].number;
      hit.completion.last_line = lines_[last].number;
      reports.push_back(std::move(hit.completion));
    }
    for (std::size_t row = 0; row < lines_.size(); ++row) {
      if (taken[row]) continue;
      std::optional<Completion> report = find_general(line(row), false);
      const std::size_t first = row;
      if ((!report || !report->vendor) && row + 1 < lines_.size() && !taken[row + 1] &&
          !find_general(line(row + 1), false)) {
        auto longer = find_general(
            std::string_view(text_).substr(starts_[row], starts_[row + 2] - starts_[row]), !report);
        if (longer && (!report || (longer->vendor && longer->syndrome == report->syndrome))) {
          report = std::move(longer);
          ++row;
        }
      }
      if (!report) continue;
      report->line = lines_[first].number;
      report->last_line = lines_[row].number;
      reports.push_back(std::move(*report));
    }
    return reports;
  }

 private:
  static constexpr std::size_t longest_details = 600;

  struct Hit {
    std::size_t start;
    std::size_t end;
    const Message* message;
    Completion completion;
  };

  [[nodiscard]] std::size_t row_of(std::size_t at) const {
    return std::ranges::upper_bound(starts_, at) - starts_.begin() - 1;
  }

  [[nodiscard]] std::string_view line(std::size_t row) const {
    return std::string_view(text_).substr(starts_[row], starts_[row + 1] - starts_[row]);
  }

  /// Of `count` lines, the first of which holds `at`.
  [[nodiscard]] std::size_t end_of_lines(std::size_t at, std::size_t count) const {
    return starts_[std::min(row_of(at) + count, lines_.size())];
  }

  [[nodiscard]] std::vector<Hit> find_known() const {
    std::vector<Hit> hits;
    for (std::size_t at = 0; at < text_.size(); ++at) {
      if ((!is_letter(text_[at]) && text_[at] != '(') || !starts_word(text_, at)) continue;
      for (const Message& message : known_messages()) {
        if (message.start.front() != text_[at]) continue;
        Captures captures;
        const auto length = match(message.start, std::string_view(text_).substr(at), captures);
        auto completion = length ? completion_of(message, captures) : std::nullopt;
        if (!completion) continue;
        hits.push_back({at, at + *length, &message, std::move(*completion)});
        at += *length - 1;
        break;
      }
    }
    return hits;
  }

  /// The "[host:pid:thread]" of the process that printed a line of UCX's mlx5 transports, if any.
  [[nodiscard]] std::string_view process_of(std::size_t row) const {
    const std::string_view text = line(row).substr(0, longest_details);
    const std::size_t file = text.find("ib_mlx5_log.c");
    const std::size_t open = text.rfind('[', file);
    if (file == std::string_view::npos || open == std::string_view::npos) return {};
    return text.substr(open, text.find(']', open) - open);
  }

  /// Adds the details that come before `limit`, and gives the last row that has any.
  std::size_t read_following(Hit& hit, std::size_t limit) const {
    const std::size_t length = add_details(
        hit.completion, *hit.message, std::string_view(text_).substr(hit.start, limit - hit.start));
    return row_of(std::max(hit.start + length, hit.end) - 1);
  }

  /// The same for UCX's message of two lines, between which another process's may come.
  std::size_t read_own_lines(Hit& hit, std::size_t limit) const {
    constexpr std::size_t most_rows_apart = 32;
    const std::size_t first = row_of(hit.start);
    const std::string_view process = process_of(first);
    std::string text =
        text_.substr(hit.start, std::min(limit, end_of_lines(hit.end - 1, 1)) - hit.start);
    std::size_t last = row_of(hit.end - 1);
    bool is_own = true;
    for (std::size_t row = last + 1, taken = 0;
         row < std::min(first + most_rows_apart, lines_.size()) && taken < 3; ++row) {
      if (!process_of(row).empty()) is_own = process_of(row) == process;
      if (!is_own) continue;
      const std::string_view own = line(row).substr(0, longest_details);
      if (own.find("(synd") != std::string_view::npos) break;
      if (own.find(" wqe[") != std::string_view::npos) last = row;
      text += own;
      ++taken;
    }
    add_details(hit.completion, *hit.message, text);
    return last;
  }

  /// If the text `is_wrapped`, a pattern with a gap could join two unrelated lines.
  static std::optional<Completion> find_general(std::string_view text, bool is_wrapped) {
    // Each message has one of these words, which spares most lines the search.
    constexpr std::string_view clues[] = {"status",     "_wc_",     "length",   "operation",
                                          "protection", "flushed",  "response", "access",
                                          "request",    "exceeded", "aborted"};
    text = text.substr(0, longest_details);
    if (std::ranges::none_of(
            clues, [&](auto clue) { return text.find(clue) != std::string_view::npos; })) {
      return std::nullopt;
    }
    for (const Message& message : general_messages()) {
      if (is_wrapped && message.start.find('*') != std::string_view::npos) continue;
      Captures captures;
      if (!search(message.start, text, captures)) continue;
      // Some programs call the syndrome a status, and from 0x10 on the two are different errors.
      if (captures.front().text.starts_with("0x") && captures.front().value >= 0x10U) continue;
      auto completion = completion_of(message, captures);
      if (!completion || !completion->syndrome) continue;
      add_details(*completion, message, text);
      return completion;
    }
    return std::nullopt;
  }

  std::span<const Line> lines_;
  std::string text_;
  std::vector<std::size_t> starts_;  ///< Of each line, and then the end.
};

}  // namespace

std::vector<Completion> find_reports(std::span<const Line> lines) { return Log(lines).reports(); }

}  // namespace belfry::cli::decode
