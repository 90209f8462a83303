#include "src/cli/decode/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/soft/decoder.hpp"
#include "src/cli/decode/fields.hpp"

namespace belfry::cli::decode {
namespace {

using hal::QueueType;
using hal::mlx5::segment_bytes;
using hal::mlx5::wqebb_bytes;
using ByteSpan = std::span<const std::byte>;

ByteSpan clipped(ByteSpan bytes, std::size_t offset, std::size_t count = SIZE_MAX) {
  bytes = bytes.subspan(std::min(offset, bytes.size()));
  return bytes.first(std::min(count, bytes.size()));
}

bool is_zero(ByteSpan bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{}; });
}

std::string digits_of(ByteSpan bytes) {
  std::string digits;
  for (const std::byte byte : bytes) digits += fmt::format("{:02x}", std::to_integer<int>(byte));
  return digits;
}

struct Reading {
  QueueType type;
  hal::Wqe wqe{};
  std::optional<hal::Defect> defect{};
};

Reading read_as(ByteSpan bytes, QueueType type) {
  Reading reading{type};
  if (bytes.size() < segment_bytes) {
    reading.defect = {hal::Syndrome::local_operation,
                      fmt::format("it has only {} bytes, and a control segment alone has {}",
                                  bytes.size(), segment_bytes)};
    return reading;
  }
  hal::Wqe& wqe = reading.wqe;
  reading.defect = hal::decode(
      bytes, type, wqe, type == QueueType::rc ? hal::max_rc_wqe_segments : hal::max_wqe_segments);
  if (!reading.defect && wqe.verb == hal::Verb::atomic &&
      wqe.remote_address % wqe.atomic.bytes != 0) {
    reading.defect = {hal::Syndrome::remote_invalid_request,
                      fmt::format("the atomic's address {:#x} is not aligned to its {} bytes",
                                  wqe.remote_address, wqe.atomic.bytes)};
  }
  return reading;
}

/// A WQE does not say which transport it is for. Gives the likelier reading and why.
std::pair<Reading, std::string> infer(ByteSpan bytes) {
  const Reading rc = read_as(bytes, QueueType::rc);
  const Reading dc = read_as(bytes, QueueType::dci);
  const auto because = [&](const Reading& chosen, std::string_view reason) {
    const bool is_rc = chosen.type == QueueType::rc;
    return std::pair(chosen, fmt::format("taken for {}, as {}{}", is_rc ? "RC" : "DC", reason,
                                         (is_rc ? dc : rc).defect ? ""
                                         : is_rc ? "; with --transport dc it is valid"
                                                 : "; with --transport rc it is valid"));
  };
  if (!dc.defect && !dc.wqe.dc) return {rc, "the same on RC and DC"};
  // This comes before validity, because a faulty RC WQE can be a valid DC one. The word is reserved
  // in a remote address, and ends with the LID in an address vector.
  const bool has_lid = !is_zero(clipped(bytes, 28, 4));
  const bool remote = names_remote_memory(rc.wqe.control.opcode) && rc.wqe.control.segments > 1;
  if (remote && !has_lid && (dc.defect || !dc.wqe.dc->full || !rc.defect)) {
    return because(rc, "bytes 28-31, where DC has a LID, are 0");
  }
  if (rc.defect.has_value() != dc.defect.has_value()) {
    return because(rc.defect ? dc : rc, "only that makes it valid");
  }
  if (remote && has_lid) return because(dc, "bytes 28-31, which RC leaves 0, hold a LID");
  return because(rc, "nothing points to DC");
}

/// The kernel and libmlx5 print one next to the WQE that failed.
std::optional<std::string> describe_error_cqe(ByteSpan wqebb) {
  hal::mlx5::Cqe cqe{};
  if (wqebb.size() < sizeof cqe || !is_zero(wqebb.first(segment_bytes))) return std::nullopt;
  std::memcpy(static_cast<void*>(&cqe), wqebb.data(), sizeof cqe);
  const auto tail = std::bit_cast<hal::mlx5::CqeTail>(cqe.tail);
  constexpr int requester_error = 13;
  constexpr int responder_error = 14;
  const int kind = tail.kind_owner >> 4;
  if (kind != requester_error && kind != responder_error) return std::nullopt;
  return fmt::format(
      "an error CQE, for WQE index {:#x} of QP {:#x}: {} (syndrome {:#04x}, vendor's {:#04x})",
      tail.wqe_index.host(), cqe.opcode_qpn.host() & 0xffffff,
      hal::name(static_cast<hal::Syndrome>(cqe.syndrome)), cqe.syndrome, cqe.vendor_syndrome);
}

class Explainer {
 public:
  Explainer(const Hex& hex, std::optional<QueueType> transport) : transport_(transport) {
    // Input that is all zeros was meant as a WQE.
    skips_zeros_ = !std::ranges::all_of(hex.dumps, is_zero, &Dump::bytes);
    for (const Dump& dump : hex.dumps) {
      previous_.reset();
      for (std::size_t at = 0; at < dump.bytes.size() && (skips_zeros_ || result.wqes == 0);) {
        at = explain_at(dump, at);
      }
    }
  }

  Explanation result;

 private:
  /// Gives where the next thing starts.
  std::size_t explain_at(const Dump& dump, std::size_t at) {
    const ByteSpan rest = clipped(dump.bytes, at);
    const std::string place =
        fmt::format("line {}, byte {:#x}", std::prev(dump.rows.upper_bound(at))->second.line, at);
    std::size_t zeros = 0;
    while (skips_zeros_ && zeros < rest.size() && is_zero(clipped(rest, zeros, wqebb_bytes))) {
      zeros = std::min(zeros + wqebb_bytes, rest.size());
    }
    if (zeros != 0) {
      result.text +=
          fmt::format("At {}: {} bytes of zeros, taken for unused WQEBBs\n\n", place, zeros);
      return at + zeros;
    }
    if (const auto cqe = describe_error_cqe(rest)) {
      result.text += fmt::format("At {}: {}\n\n", place, *cqe);
      return at + sizeof(hal::mlx5::Cqe);
    }

    const hal::WqeControl control = hal::decode_control(rest);
    const bool has_size = control.segments != 0 && control.segments <= hal::max_rc_wqe_segments;
    const std::size_t size = has_size ? control.segments * segment_bytes : wqebb_bytes;
    explain_wqe(clipped(rest, 0, size), place);
    const std::size_t padded = hal::round_up(size, wqebb_bytes);
    const ByteSpan padding = clipped(rest, size, padded - size);
    const bool packed = !padding.empty() && starts_wqe(dump, at + size, at + padded, control.qpn);
    if (!padding.empty() && !packed) {
      result.text += fmt::format("  The WQEBB's other {} bytes are padding: {}\n", padding.size(),
                                 is_zero(padding) ? "zeros" : digits_of(padding));
    }
    result.text += '\n';
    return at + (packed ? size : padded);
  }

  /// Whether the next WQE is at `end`, as in a list, rather than at `wqebb_end`, as in a ring.
  static bool starts_wqe(const Dump& dump, std::size_t end, std::size_t wqebb_end,
                         std::uint32_t qpn) {
    const auto is_on_same_queue = [&](std::size_t at) {
      const hal::WqeControl control = hal::decode_control(clipped(dump.bytes, at));
      return control.qpn == qpn && control.segments != 0;
    };
    if (is_zero(clipped(dump.bytes, end, segment_bytes))) return false;
    if (is_on_same_queue(end)) return true;
    if (is_on_same_queue(wqebb_end)) return false;
    const auto row = dump.rows.find(end);
    if (row != dump.rows.end() && row->second.set_apart) return true;
    const Reading there = infer(clipped(dump.bytes, end)).first;
    return !there.defect && there.wqe.verb != hal::Verb::nop;
  }

  void explain_wqe(ByteSpan bytes, std::string_view place) {
    const auto [reading, transport] =
        transport_ ? std::pair(read_as(bytes, *transport_),
                               std::string(transport_ == QueueType::rc ? "RC" : "DC"))
                   : infer(bytes);
    std::string& text = result.text;
    text += fmt::format("WQE {} at {}: {}\n", ++result.wqes, place, transport);
    if (bytes.size() >= segment_bytes) list_fields(bytes, reading.type);
    const hal::WqeControl& control = reading.wqe.control;
    if (reading.defect) {
      ++result.invalid;
      text += fmt::format("  Invalid: {} ({}, syndrome {:#04x})\n", reading.defect->reason,
                          hal::name(reading.defect->syndrome),
                          static_cast<int>(reading.defect->syndrome));
      previous_.reset();
      return;
    }
    text += fmt::format("  Valid: {}\n", hal::describe(reading.wqe));
    if (previous_ && previous_->qpn == control.qpn) {
      const auto expected = static_cast<std::uint16_t>(previous_->index + previous_->wqebbs());
      if (control.index != expected) {
        text += fmt::format("  Note: to follow the WQE above, its index would have to be {:#06x}\n",
                            expected);
      }
    }
    previous_ = control;
  }

  void list_fields(ByteSpan bytes, QueueType type) {
    std::string_view segment;
    for (const Field& field : fields_of(bytes, type)) {
      result.text +=
          fmt::format("  {:<14} {:>3}  {:<14} 0x{:<16}  {}\n",
                      field.segment == segment ? "" : field.segment, field.offset, field.name,
                      digits_of(bytes.subspan(field.offset, field.bytes)), field.meaning);
      segment = field.segment;
    }
  }

  std::optional<QueueType> transport_;
  bool skips_zeros_;
  std::optional<hal::WqeControl> previous_;
};

/// What has been assumed about the text.
std::string assumptions(const Hex& hex, const Options& options) {
  std::string text;
  if (!hex.skipped.empty()) {
    constexpr std::size_t most_listed = 10;
    text += "Skipped as text: line";
    for (std::size_t i = 0; i < std::min(hex.skipped.size(), most_listed); ++i) {
      text += fmt::format("{} {}", i == 0 ? "" : ",", hex.skipped[i]);
    }
    text += hex.skipped.size() > most_listed ? " and more\n" : "\n";
  }
  if (hex.unpadded_width) {
    text += fmt::format("Numbers lack leading zeros; each is taken for {} hex digits\n",
                        2 * *hex.unpadded_width);
  }
  if (hex.order == Order::little && !options.order) {
    text +=
        "Words are taken as little-endian, as gdb, od and hexdump print them (--order big if "
        "not)\n";
  }
  return text.empty() ? text : text + '\n';
}

/// A word dump does not show whether it was the printer or the builder that reversed the bytes.
std::string doubt_about_order(std::string_view text, Order used, const Options& options) {
  const Order other = used == Order::big ? Order::little : Order::big;
  const Explanation reversed = Explainer(read_hex(text, other), options.transport).result;
  if (reversed.wqes == 0 || reversed.invalid != 0) return "";
  return fmt::format(
      "The byte order is ambiguous: with each word reversed, all are valid. If the words were "
      "printed {}, use --order {}. If not, whoever built them left out the conversion to "
      "big-endian.\n",
      other == Order::little ? "as a little-endian host's integers" : "in the order of memory",
      other == Order::little ? "little" : "big");
}

}  // namespace

Explanation explain(std::string_view hex, const Options& options) {
  const Hex read = read_hex(hex, options.order);
  if (read.dumps.empty()) {
    throw Error(
        fmt::format("{}; give a WQE's bytes or words, such as 00000008 00010103 ...",
                    read.skipped.empty()
                        ? "there is no hex"
                        : fmt::format("line {} is not hex, nor is any other", read.skipped[0])));
  }
  Explanation result = Explainer(read, options.transport).result;
  if (result.wqes == 0) {
    throw Error(fmt::format("there is no WQE; give the send ring's bytes too. {}",
                            result.text.substr(0, result.text.find('\n'))));
  }
  result.text.insert(0, assumptions(read, options));
  result.text +=
      fmt::format("{} valid, {} invalid\n", result.wqes - result.invalid, result.invalid);
  if (result.invalid != 0 && read.order && !options.order) {
    result.text += doubt_about_order(hex, *read.order, options);
  }
  return result;
}

}  // namespace belfry::cli::decode
