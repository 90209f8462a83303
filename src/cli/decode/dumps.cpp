#include "src/cli/decode/dumps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "src/cli/decode/wqe.hpp"

namespace belfry::cli::decode {
namespace {

using hal::mlx5::segment_bytes;
using hal::mlx5::wqebb_bytes;

std::size_t line_of(const Dump& dump, std::size_t at) {
  return std::prev(dump.rows.upper_bound(at))->second.line;
}

std::string position(const Dump& dump, std::size_t at) {
  return fmt::format("line {}, byte {:#x}", line_of(dump, at), at);
}

/// Whether the next WQE is at `end`, as in a list, rather than at `wqebb_end`, as in a ring.
bool starts_wqe(const Dump& dump, std::size_t end, std::size_t wqebb_end, std::uint32_t qpn) {
  const auto is_on_same_queue = [&](std::size_t at) {
    const hal::WqeControl control = hal::decode_control(clipped(dump.bytes, at));
    return control.qpn == qpn && control.segments != 0;
  };
  if (is_zero(clipped(dump.bytes, end, segment_bytes))) return false;
  if (is_on_same_queue(end)) return true;
  if (is_on_same_queue(wqebb_end)) return false;
  const auto row = dump.rows.find(end);
  if (row != dump.rows.end() && row->second.set_apart) return true;
  const Reading there = read_wqe(clipped(dump.bytes, end), std::nullopt);
  return !there.defect && there.wqe.verb != hal::Verb::nop;
}

class Walker {
 public:
  Walker(const Hex& hex, const Options& options, bool is_log) : transport_(options.transport) {
    const bool all_zero = std::ranges::all_of(hex.dumps, is_zero, &Dump::bytes);
    for (const Dump& dump : hex.dumps) {
      previous_.reset();
      around_ = {.subject = dump.subject,
                 .chosen = options.entry,
                 .is_log = is_log,
                 .may_be_reversed = hex.order && !options.order};
      if (all_zero && !expects_cqe(around_)) {  // It was meant as a WQE.
        explain_wqe(dump, 0);
        return;
      }
      for (std::size_t at = 0; at < dump.bytes.size();) at += explain_at(dump, at);
    }
  }

  Contents contents;

 private:
  /// This and the functions below give the number of bytes that they have dealt with.
  std::size_t explain_at(const Dump& dump, std::size_t at) {
    const ByteSpan rest = clipped(dump.bytes, at);
    if (dump.subject == Subject::receive_ring && !around_.chosen) {
      remark(dump, at,
             fmt::format("{} bytes of a receive ring, which are not decoded", rest.size()));
      return rest.size();
    }
    std::size_t zeros = 0;
    while (zeros < rest.size() && is_zero(clipped(rest, zeros, wqebb_bytes))) {
      zeros = std::min(zeros + wqebb_bytes, rest.size());
    }
    if (zeros != 0) {
      if (!expects_cqe(around_))
        remark(dump, at, fmt::format("{} bytes of zeros, taken for unused WQEBBs", zeros));
      return zeros;
    }

    Verdict verdict = classify(rest, around_);
    switch (verdict.kind) {
      case Verdict::Kind::wqe: return explain_wqe(dump, at);
      case Verdict::Kind::neither: return pass_over(dump, at);
      case Verdict::Kind::filler: break;
      case Verdict::Kind::cqe:
        verdict.cqe->line = line_of(dump, at);
        verdict.cqe->last_line = line_of(dump, at + verdict.bytes - 1);
        contents.cqes.push_back(std::move(*verdict.cqe));
        around_.after_wqe = false;
        break;
      case Verdict::Kind::either: name_both(dump, at, *verdict.cqe); break;
      case Verdict::Kind::reversed_cqe:
        count_ambiguous(false);
        remark(dump, at,
               fmt::format("the byte order is ambiguous. With each word reversed, by --order, this "
                           "is an error CQE: {}",
                           summary_of(*verdict.cqe)));
        break;
    }
    return verdict.bytes;
  }

  std::size_t explain_wqe(const Dump& dump, std::size_t at) {
    const ByteSpan rest = clipped(dump.bytes, at);
    const hal::WqeControl control = hal::decode_control(rest);
    const bool has_size = control.segments != 0 && control.segments <= hal::max_rc_wqe_segments;
    const std::size_t size = has_size ? control.segments * segment_bytes : wqebb_bytes;
    const ByteSpan bytes = clipped(rest, 0, size);
    const Reading reading = read_wqe(bytes, transport_, dump.subject == Subject::ethernet_wqe);
    Counts& counts = contents.counts;
    ++(reading.ethernet ? counts.unchecked : reading.defect ? counts.invalid : counts.valid);
    std::string text = fmt::format("WQE {} at {}: {}\n{}", counts.wqes(), position(dump, at),
                                   reading.transport, list_wqe(bytes, reading));
    if (!reading.defect && previous_ && previous_->qpn == control.qpn) {
      const auto expected = static_cast<std::uint16_t>(previous_->index + previous_->wqebbs());
      if (control.index != expected) {
        text += fmt::format("  Note: to follow the WQE above, its index would have to be {:#06x}\n",
                            expected);
      }
    }
    previous_ = reading.defect ? std::nullopt : std::optional(control);
    around_.after_wqe = true;

    const std::size_t padded = hal::round_up(size, wqebb_bytes);
    const ByteSpan padding = clipped(rest, size, padded - size);
    const bool packed = !padding.empty() && starts_wqe(dump, at + size, at + padded, control.qpn);
    if (!padding.empty() && !packed) {
      text += fmt::format("  The WQEBB's other {} bytes are padding: {}\n", padding.size(),
                          is_zero(padding) ? "zeros" : digits_of(padding));
    }
    contents.sections.push_back({line_of(dump, at), std::move(text), control});
    return packed ? size : padded;
  }

  /// Skips to where other text interrupts the dump.
  std::size_t pass_over(const Dump& dump, std::size_t at) {
    const auto next = std::find_if(dump.rows.upper_bound(at), dump.rows.end(),
                                   [](const auto& row) { return row.second.set_apart; });
    const std::size_t bytes = (next == dump.rows.end() ? dump.bytes.size() : next->first) - at;
    count_ambiguous(false);
    remark(dump, at,
           fmt::format("ambiguous: {} bytes that look like no WQE or CQE of mlx5; --as wqe or --as "
                       "cqe reads them anyway",
                       bytes));
    return bytes;
  }

  void name_both(const Dump& dump, std::size_t at, const Completion& cqe) {
    const Reading reading = read_wqe(clipped(dump.bytes, at), transport_);
    count_ambiguous(!reading.defect);
    remark(
        dump, at,
        fmt::format("ambiguous; choose with --as wqe or --as cqe\n  As a WQE: {}\n  As a CQE: {}",
                    reading.defect     ? reading.defect->reason
                    : reading.ethernet ? "an Ethernet send"
                                       : hal::describe(reading.wqe),
                    summary_of(cqe)));
  }

  void count_ambiguous(bool is_valid_wqe) {
    ++contents.counts.ambiguous;
    if (!is_valid_wqe) ++contents.counts.suspect;
  }

  void remark(const Dump& dump, std::size_t at, std::string_view text) {
    contents.sections.push_back(
        {line_of(dump, at), fmt::format("At {}: {}\n", position(dump, at), text)});
  }

  std::optional<hal::QueueType> transport_;
  Surroundings around_;
  std::optional<hal::WqeControl> previous_;
};

}  // namespace

Contents read_dumps(const Hex& hex, const Options& options, bool is_log) {
  return Walker(hex, options, is_log).contents;
}

}  // namespace belfry::cli::decode
