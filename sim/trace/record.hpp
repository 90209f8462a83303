// What a trace is made of. docs/traces.md gives the format, which users' stored files rely on: the
// numbers of kinds, the order of fields and the values of Refusal and Verb must not change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace belfry::sim::trace {

enum class Kind : std::uint8_t {
  job,
  key_added,
  key_removed,
  target_created,
  queues_created,
  queue_connected,
  queues_destroyed,
  doorbell,
  wqe,
  packet,
  completion,
  halt,
  fault,
  end,
  // Those of `belfry vnic`, whose PEs are its ports.
  fabric,
  port,
  key_set,
  queue_started,
  queue_changed,
};

enum class Field : std::uint8_t {
  pes,
  seeded,
  seed,
  queue_order,
  roce,
  big_endian_replies,
  max_message,
  first_count,
  dc_key,
  key,
  address,
  bytes,
  access,
  qpn,
  count,
  dc,
  depth,
  ignore_overrun,
  peer,
  peer_qpn,
  doorbell,
  record,
  wqebb,
  injected,
  verb,
  offset,
  refusal,
  old_value,
  process,
  device,
  domain,
  transport,
  user_index,
  max_segments,
  state,
  link_up,
  routed_gid,
  mtu,
};

std::string_view name_of(Kind kind);
/// In the order in which they are stored.
std::span<const Field> fields_of(Kind kind);

struct Record {
  static constexpr std::size_t most_fields = 11;

  Kind kind = Kind::job;
  std::uint64_t pe = 0;
  std::uint64_t nanoseconds = 0;
  std::array<std::uint64_t, most_fields> values{};
  std::span<const std::byte> data{};

  /// The field must be one of its kind's.
  std::uint64_t operator[](Field field) const;
  [[nodiscard]] std::string_view text() const;
};

/// Appends all of the record but its data.
void encode(const Record& record, std::vector<std::byte>& out);
/// Its data points into `body`. Nothing if it is malformed.
std::optional<Record> decode(std::span<const std::byte> body);

/// The first way in which two records of one kind differ, times aside. Nothing if they do not.
std::optional<std::string> compare(const Record& recorded, const Record& replayed);

}  // namespace belfry::sim::trace
