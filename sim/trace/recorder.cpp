#include "sim/trace/recorder.hpp"

#include <endian.h>

#include <utility>

namespace belfry::sim::trace {
namespace {

// Traces store these as numbers.
static_assert(static_cast<int>(Refusal::key_revoked) == 19 &&
              static_cast<int>(hal::Verb::send) == 5 &&
              static_cast<int>(hal::QueueType::xrc) == 4 &&
              static_cast<int>(QueueState::failed) == 6);

auto numbers(auto... values) {
  return std::array<std::uint64_t, Record::most_fields>{static_cast<std::uint64_t>(values)...};
}

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace

Record job_record(int n_pes, const Options& options) {
  return {.kind = Kind::job,
          .values = numbers(n_pes, options.seed.has_value(), options.seed.value_or(0),
                            options.queue_order, options.roce, options.big_endian_replies,
                            options.max_message, options.first_count, options.dc_key)};
}

Options options_of(const Record& job) {
  return {.roce = job[Field::roce] != 0,
          .big_endian_replies = job[Field::big_endian_replies] != 0,
          .max_message = static_cast<std::uint32_t>(job[Field::max_message]),
          .first_count = job[Field::first_count],
          .dc_key = job[Field::dc_key],
          .seed = job[Field::seeded] != 0 ? std::optional(job[Field::seed]) : std::nullopt,
          .queue_order = job[Field::queue_order] != 0};
}

std::uint64_t bits_of(const hal::Access& access) {
  return (access.local_write ? 1 : 0) | (access.remote_read ? 2 : 0) |
         (access.remote_write ? 4 : 0) | (access.remote_atomic ? 8 : 0);
}

hal::Access access_of(std::uint64_t bits) {
  return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0};
}

void Recorder::emit(Kind kind, std::span<const std::byte> data, auto... values) {
  sink_({kind, static_cast<std::uint64_t>(pe_), static_cast<std::uint64_t>(clock_->now().count()),
         numbers(values...), data});
}

Recorder::Recorder(int pe, Sink sink) : pe_(pe), sink_(std::move(sink)) {}

Recorder::~Recorder() { ended(); }

void Recorder::ended() { emit(Kind::end, {}); }

void Recorder::key_added(std::uint32_t key, const hal::Region& region) {
  emit(Kind::key_added, {}, key, region.address, region.bytes.size(), bits_of(region.access));
}

void Recorder::key_set(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
                       const hal::Access& access, std::uint32_t domain) {
  emit(Kind::key_set, {}, key, address, bytes, bits_of(access), domain);
}

void Recorder::port_opened(std::uint64_t process, std::uint32_t device, const Options& options) {
  emit(Kind::port, {}, process, device, options.seed.has_value(), options.seed.value_or(0),
       options.roce);
}

void Recorder::queue_started(const hal::QueuePair& pair, const Sender::Setup& setup) {
  emit(Kind::queue_started, {}, pair.qpn, setup.type, pair.depth, setup.domain, setup.user_index,
       setup.max_segments);
}

void Recorder::queue_changed(std::uint32_t qpn, const QueueEntry& entry, const Sender::Path& path) {
  emit(Kind::queue_changed, {}, qpn, entry.state, entry.peer, entry.peer_qpn, path.link_up,
       path.routed_gid ? *path.routed_gid + 1 : 0, path.mtu);
}

void Recorder::key_removed(std::uint32_t key) { emit(Kind::key_removed, {}, key); }

void Recorder::target_created(std::uint32_t qpn) { emit(Kind::target_created, {}, qpn); }

void Recorder::queues_created(std::uint32_t first_qpn, const hal::QueueRequest& request) {
  emit(Kind::queues_created, {}, first_qpn, request.count, request.type == hal::QueueType::dci,
       request.depth, request.ignore_overrun);
}

void Recorder::queue_connected(std::uint32_t qpn, Lid peer, std::uint32_t peer_qpn) {
  emit(Kind::queue_connected, {}, qpn, peer, peer_qpn);
}

void Recorder::queues_destroyed(std::uint32_t first_qpn) {
  emit(Kind::queues_destroyed, {}, first_qpn);
}

void Recorder::rung(std::uint32_t qpn, std::uint64_t doorbell, std::uint32_t record) {
  emit(Kind::doorbell, {}, qpn, be64toh(doorbell), be32toh(record));
}

void Recorder::fetched(std::uint32_t qpn, std::uint64_t wqebb, std::span<const std::byte> wqe,
                       hal::Syndrome injected) {
  emit(Kind::wqe, wqe, qpn, wqebb, injected);
}

void Recorder::answered(std::uint64_t wqebb, const Request& request, const Response& response,
                        std::span<const std::byte> data) {
  emit(Kind::packet, data, request.from_qpn, wqebb, request.verb, request.offset, request.bytes,
       request.to, request.to_qpn, request.key, request.address, response.refusal,
       response.old_value);
}

void Recorder::completed(std::uint32_t qpn, std::uint64_t wqebb, const hal::mlx5::Cqe* cqe) {
  emit(Kind::completion, std::as_bytes(std::span(cqe, cqe != nullptr ? 1 : 0)), qpn, wqebb);
}

void Recorder::halted(std::uint32_t qpn, std::string_view mistake) {
  emit(Kind::halt, bytes_of(mistake), qpn);
}

void Recorder::struck(std::string_view fault) { emit(Kind::fault, bytes_of(fault)); }

}  // namespace belfry::sim::trace
