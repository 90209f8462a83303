#include "src/cli/decode/wqe.hpp"

#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <utility>

#include "src/cli/decode/fields.hpp"

namespace belfry::cli::decode {
namespace {

using hal::QueueType;
using hal::mlx5::segment_bytes;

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
    return std::pair(chosen, fmt::format("taken for {}, as {}{}", hal::name(chosen.type), reason,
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

/// Why a WQE that is all there seems to be of an Ethernet queue, or nothing.
std::string_view sign_of_ethernet(ByteSpan bytes, bool from_ethernet) {
  if (bytes.size() < 2 * segment_bytes) return {};
  const hal::WqeControl control = hal::decode_control(bytes);
  if (control.segments < 2 || control.segments * segment_bytes > bytes.size()) return {};
  if (from_ethernet && is_known_opcode(control.opcode) && !names_remote_memory(control.opcode) &&
      control.opcode != MLX5_OPCODE_NOP) {
    return "an Ethernet driver printed it";
  }
  // RC has a byte count and an lkey in these places, and DC has a DCT's number.
  const bool has_gaps = is_zero(bytes.subspan(16, 4)) && is_zero(bytes.subspan(21, 8));
  const bool has_packet = !is_zero(clipped(bytes, 29, 7));
  return control.opcode == MLX5_OPCODE_SEND && has_gaps && has_packet
             ? "it has 0 where RC has a byte count and DC has a DCT number"
             : "";
}

}  // namespace

Reading read_wqe(ByteSpan bytes, std::optional<QueueType> transport, bool from_ethernet) {
  if (transport) {
    Reading reading = read_as(bytes, *transport);
    reading.transport = hal::name(*transport);
    return reading;
  }
  if (const std::string_view sign = sign_of_ethernet(bytes, from_ethernet); !sign.empty()) {
    Reading reading{.type = QueueType::rc,
                    .ethernet = true,
                    .transport = fmt::format("taken for Ethernet, as {}", sign)};
    reading.wqe.control = hal::decode_control(bytes);
    return reading;
  }
  auto [reading, reason] = infer(bytes);
  reading.transport = std::move(reason);
  return reading;
}

std::string list_wqe(ByteSpan bytes, const Reading& reading) {
  std::vector<Field> fields;
  if (bytes.size() >= segment_bytes) {
    fields = reading.ethernet ? ethernet_fields_of(bytes) : fields_of(bytes, reading.type);
  }
  std::string text;
  std::string_view segment;
  for (const Field& field : fields) {
    text += fmt::format("  {:<14} {:>3}  {:<14} 0x{:<16}  {}\n",
                        field.segment == segment ? "" : field.segment, field.offset, field.name,
                        digits_of(bytes.subspan(field.offset, field.bytes)), field.meaning);
    segment = field.segment;
  }
  if (reading.ethernet) return text + "  Not checked: Belfry knows the rules of RC and DC only\n";
  if (!reading.defect) return text + fmt::format("  Valid: {}\n", hal::describe(reading.wqe));
  return text + fmt::format("  Invalid: {} ({}, syndrome {:#04x})\n", reading.defect->reason,
                            hal::name(reading.defect->syndrome),
                            static_cast<int>(reading.defect->syndrome));
}

}  // namespace belfry::cli::decode
