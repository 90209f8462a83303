#include "src/cli/decode/classify.hpp"

#include <fmt/core.h>

#include <array>

#include <belfry/hal/base/error.hpp>

#include "src/cli/decode/cqe.hpp"
#include "src/cli/decode/fields.hpp"

namespace belfry::cli::decode {
namespace {

/// A CQE has zeros, or DPDK's mark "seen", where a WQE has its QP number and size.
bool has_control(ByteSpan bytes) {
  if (bytes.size() < cqe_row_bytes) return false;
  const hal::WqeControl control = hal::decode_control(bytes);
  return control.segments != 0 && control.segments <= hal::max_rc_wqe_segments;
}

/// The CQE that ends at `end`, if it is an error with a known syndrome.
std::optional<Completion> error_ending_at(ByteSpan bytes, std::size_t end) {
  if (bytes.size() < end) return std::nullopt;
  auto cqe = read_cqe(bytes.first(end));
  return cqe && cqe->failed && hal::is_error(*cqe->syndrome) ? cqe : std::nullopt;
}

/// Chance bytes seldom get the opcode right too. A WQE has 0 there, as its signature.
bool names_operation(const Completion& cqe) {
  return cqe.opcode && *cqe.opcode != 0 && is_known_opcode(*cqe.opcode);
}

std::optional<Completion> error_if_reversed(ByteSpan bytes) {
  if (bytes.size() < cqe_bytes) return std::nullopt;
  std::array<std::byte, cqe_bytes> reversed{};
  for (std::size_t i = 0; i < cqe_bytes; ++i) reversed.at(i) = bytes[i ^ 3];
  return has_control(reversed) ? std::nullopt : error_ending_at(reversed, cqe_bytes);
}

Verdict as_cqe(ByteSpan bytes) {
  if (auto older = read_older_cqe(bytes)) return {Verdict::Kind::cqe, bytes.size(), older};
  bytes = clipped(bytes, 0, cqe_bytes);
  if (bytes.size() % cqe_row_bytes != 0) {
    throw Error(
        fmt::format("{} bytes are no CQE; give all 64, or at least the last 16", bytes.size()));
  }
  auto cqe = read_cqe(bytes);
  // Only its content shows that a row is the last one.
  if (bytes.size() < cqe_bytes && cqe && !cqe->failed && bytes.size() != cqe_row_bytes) cqe.reset();
  return {cqe ? Verdict::Kind::cqe : Verdict::Kind::filler, bytes.size(), cqe};
}

/// Logs lose rows of a CQE, and mix the rows of several processes.
std::optional<Verdict> find_partial_cqe(ByteSpan bytes, const Surroundings& around) {
  const bool is_whole = error_ending_at(bytes, cqe_bytes).has_value();
  for (std::size_t end = cqe_row_bytes; end < cqe_bytes; end += cqe_row_bytes) {
    const auto cqe = error_ending_at(bytes, end);
    if (!cqe || (end != cqe_row_bytes && has_control(bytes))) continue;
    // A WQE's immediate is where a CQE's last row has its kind.
    const bool may_be_wqe = has_control(bytes) && bytes.size() > end &&
                            is_known_opcode(hal::decode_control(bytes).opcode) &&
                            !is_zero(bytes.first(4));
    if (expects_cqe(around) && (names_operation(*cqe) || (!is_whole && !may_be_wqe)))
      return Verdict{Verdict::Kind::cqe, end, cqe};
    if (end != bytes.size() || around.after_wqe) continue;
    const bool is_clear = end != cqe_row_bytes || names_operation(*cqe);
    return Verdict{is_clear ? Verdict::Kind::cqe : Verdict::Kind::either, end, cqe};
  }
  return std::nullopt;
}

}  // namespace

bool expects_cqe(const Surroundings& around) {
  if (around.chosen) return around.chosen == Entry::cqe;
  return !around.after_wqe &&
         (around.subject == Subject::cqe || around.subject == Subject::cq_ring ||
          (around.is_log && around.subject == Subject::unknown));
}

Verdict classify(ByteSpan bytes, const Surroundings& around) {
  using enum Verdict::Kind;
  if (around.chosen) return around.chosen == Entry::cqe ? as_cqe(bytes) : Verdict{wqe};
  if (around.subject == Subject::cq_ring && bytes.size() >= cqe_bytes) return as_cqe(bytes);
  if (around.subject == Subject::older_cqe) {
    if (auto older = read_older_cqe(clipped(bytes, 0, older_cqe_bytes)))
      return {cqe, older_cqe_bytes, older};
    if (bytes.size() <= older_cqe_bytes) return {neither};
  }
  if (auto partial = find_partial_cqe(bytes, around)) return *partial;

  const bool says_wqe =
      around.after_wqe || around.subject == Subject::wqe || around.subject == Subject::ethernet_wqe;
  const auto error = error_ending_at(bytes, cqe_bytes);
  if (has_control(bytes)) {
    if (says_wqe) return {wqe};
    if (auto older = read_older_cqe(bytes)) return {either, older_cqe_bytes, older};
    const bool has_opcode = is_known_opcode(hal::decode_control(bytes).opcode);
    if (error && (error->is_receive == true || names_operation(*error))) {
      return {has_opcode && around.subject != Subject::cqe ? either : cqe, cqe_bytes, error};
    }
    return {around.is_log && !has_opcode ? neither : wqe};
  }

  const auto whole = bytes.size() >= cqe_bytes ? read_cqe(bytes.first(cqe_bytes)) : std::nullopt;
  const bool starts_blank = is_zero(clipped(bytes, 0, 8));
  if (error || (whole && whole->failed && starts_blank)) return {cqe, cqe_bytes, whole};
  if (auto older = read_older_cqe(bytes)) return {cqe, older_cqe_bytes, older};
  if (around.may_be_reversed) {
    if (auto reversed = error_if_reversed(bytes)) return {reversed_cqe, cqe_bytes, reversed};
  }
  if (says_wqe) return {wqe};
  if (around.subject == Subject::cqe && bytes.size() % cqe_bytes != 0) {
    return {filler, std::min(bytes.size(), cqe_row_bytes)};
  }
  if (whole && around.subject == Subject::cqe && !around.is_log) return {cqe, cqe_bytes, whole};
  // It may as well be a WQE whose control segment was never written.
  if (whole && (starts_blank || around.subject == Subject::cqe)) return {either, cqe_bytes, whole};
  return {around.is_log ? neither : wqe};
}

}  // namespace belfry::cli::decode
