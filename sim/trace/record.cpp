#include "sim/trace/record.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::sim::trace {
namespace {

struct Shape {
  std::string_view name;
  std::vector<Field> fields;
};

const Shape& shape_of(Kind kind) {
  using enum Field;
  // Never destroyed: a PE may finish in an exit handler.
  static const auto* const shapes = new std::vector<Shape>{
      {"job",
       {pes, seeded, seed, queue_order, roce, big_endian_replies, max_message, first_count,
        dc_key}},
      {"new key", {key, address, bytes, access}},
      {"removed key", {key}},
      {"new DC target", {qpn}},
      {"new queues", {qpn, count, dc, depth, ignore_overrun}},
      {"connection", {qpn, peer, peer_qpn}},
      {"destroyed queues", {qpn}},
      {"doorbell", {qpn, doorbell, record}},
      {"WQE", {qpn, wqebb, injected}},
      {"packet",
       {qpn, wqebb, verb, offset, bytes, peer, peer_qpn, key, address, refusal, old_value}},
      {"completion", {qpn, wqebb}},
      {"halt", {qpn}},
      {"fault", {}},
      {"end", {}},
      {"fabric", {}},
      {"port", {process, device, seeded, seed, roce}},
      {"key", {key, address, bytes, access, domain}},
      {"started queue", {qpn, transport, depth, domain, user_index, max_segments}},
      {"changed queue", {qpn, state, peer, peer_qpn, link_up, routed_gid, mtu}},
  };
  return shapes->at(static_cast<std::size_t>(kind));
}

/// For the fields that the model works out. A replay takes the rest from the trace.
std::string_view name_of(Field field) {
  switch (field) {
    case Field::record: return "doorbell record";
    case Field::wqebb: return "WQEBB";
    case Field::verb: return "operation";
    case Field::bytes: return "length";
    case Field::peer: return "destination LID";
    case Field::peer_qpn: return "destination QP";
    case Field::key: return "remote key";
    case Field::address: return "remote address";
    case Field::refusal: return "refusal";
    default: return "value";
  }
}

// Numbers are LEB128: seven bits a byte, lowest first, with the top bit set if more follow.

void put_number(std::uint64_t number, std::vector<std::byte>& out) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<std::byte>(number | 0x80));
  out.push_back(static_cast<std::byte>(number));
}

bool take_number(std::span<const std::byte>& in, std::uint64_t& number) {
  number = 0;
  for (unsigned shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<std::uint64_t>(in.front());
    in = in.subspan(1);
    number |= (byte & 0x7f) << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

}  // namespace

std::string_view name_of(Kind kind) { return shape_of(kind).name; }

std::span<const Field> fields_of(Kind kind) { return shape_of(kind).fields; }

std::uint64_t Record::operator[](Field field) const {
  const std::span fields = fields_of(kind);
  return values.at(std::ranges::find(fields, field) - fields.begin());
}

std::string_view Record::text() const {
  return {reinterpret_cast<const char*>(data.data()), data.size()};
}

void encode(const Record& record, std::vector<std::byte>& out) {
  put_number(static_cast<std::uint64_t>(record.kind), out);
  put_number(record.pe, out);
  put_number(record.nanoseconds, out);
  for (const std::uint64_t value : std::span(record.values).first(fields_of(record.kind).size())) {
    put_number(value, out);
  }
}

std::optional<Record> decode(std::span<const std::byte> body) {
  Record record;
  std::uint64_t kind = 0;
  if (!take_number(body, kind) || kind > static_cast<std::uint64_t>(Kind::queue_changed) ||
      !take_number(body, record.pe) || !take_number(body, record.nanoseconds)) {
    return std::nullopt;
  }
  record.kind = static_cast<Kind>(kind);
  for (std::uint64_t& value : std::span(record.values).first(fields_of(record.kind).size())) {
    if (!take_number(body, value)) return std::nullopt;
  }
  record.data = body;
  return record;
}

std::optional<std::string> compare(const Record& recorded, const Record& replayed) {
  for (const Field field : fields_of(recorded.kind)) {
    if (recorded[field] == replayed[field]) continue;
    return fmt::format("its {} is {:#x} in the trace, but {:#x} in the model", name_of(field),
                       recorded[field], replayed[field]);
  }
  if (recorded.data.size() != replayed.data.size()) {
    return fmt::format("it has {} bytes in the trace, but {} in the model", recorded.data.size(),
                       replayed.data.size());
  }
  const auto [one, other] = std::ranges::mismatch(recorded.data, replayed.data);
  if (one == recorded.data.end()) return std::nullopt;
  return fmt::format("its byte {} is {:#04x} in the trace, but {:#04x} in the model",
                     one - recorded.data.begin(), static_cast<unsigned>(*one),
                     static_cast<unsigned>(*other));
}

}  // namespace belfry::sim::trace
