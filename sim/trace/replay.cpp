#include "sim/trace/replay.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>
#include <utility>

#include "sim/trace/stage.hpp"

namespace belfry::sim::trace {
namespace {

using Difference = std::optional<std::string>;

/// Far more than any NIC of ours has in flight. Each step looks through them all.
constexpr std::size_t most_in_flight = 256;

std::span<std::byte> open(Port* port, std::uint64_t key, std::uint64_t address, std::size_t bytes) {
  if (port == nullptr) return {};
  const auto& keys = port->state().keys;
  const Window window = port->open(static_cast<std::uint32_t>(key), address, bytes, nullptr,
                                   keys.at((key >> 8) % keys.size()).domain);
  return {window.bytes, window.bytes != nullptr ? bytes : 0};
}

/// Empty if they are inline, or not all in one buffer.
std::span<std::byte> local_bytes(Port* port, const hal::Wqe& wqe, std::uint64_t offset,
                                 std::size_t bytes) {
  if (offset < wqe.inline_data.size()) return {};
  offset -= wqe.inline_data.size();
  for (const hal::Buffer& buffer : wqe.buffers()) {
    if (offset < buffer.bytes) return open(port, buffer.key, buffer.address + offset, bytes);
    offset -= buffer.bytes;
  }
  return {};
}

void fill(std::span<std::byte> memory, std::span<const std::byte> bytes) {
  if (memory.size() <= bytes.size()) std::ranges::copy(bytes.first(memory.size()), memory.begin());
}

/// Puts the part of a message that starts at `offset` in the WQE's buffers.
void fill_buffers(Port* port, const hal::Wqe& wqe, std::uint64_t offset,
                  std::span<const std::byte> part) {
  std::uint64_t start = wqe.inline_data.size();
  for (const hal::Buffer& buffer : wqe.buffers()) {
    const std::uint64_t from = std::max(start, offset);
    const std::uint64_t to = std::min(start + buffer.bytes, offset + part.size());
    if (from < to)
      fill(open(port, buffer.key, buffer.address + from - start, to - from),
           part.subspan(from - offset));
    start += buffer.bytes;
  }
}

std::optional<mlx5_cqe64> cqe_in(std::span<const std::byte> data) {
  mlx5_cqe64 cqe{};
  if (data.size() != sizeof cqe) return std::nullopt;
  std::memcpy(&cqe, data.data(), sizeof cqe);
  return cqe;
}

class Replayer {
 public:
  Replayer(const Reader& reader, const Record& job)
      : reader_(&reader), stage_(reader, job, [this](const Record& made) { keep(made); }) {
    verdict_.of_devices = stage_.is_of_devices();
    if (verdict_.of_devices) return;
    verdict_.pes = verdict_.unfinished = stage_.size();
    verdict_.seed = options_of(job).seed;
  }

  /// False if the model disagrees.
  bool take(const Record& record) {
    if (record.kind == Kind::port && verdict_.of_devices && ports_.insert(record.pe).second) {
      ++verdict_.pes;
      ++verdict_.unfinished;
    }
    if (std::cmp_greater_equal(record.pe, stage_.size()) || ended_.contains(record.pe) ||
        (verdict_.of_devices && !ports_.contains(record.pe))) {
      reader_->refuse("is for a PE that is not in the job");
    }
    switch (record.kind) {
      case Kind::fabric:
      case Kind::job: reader_->refuse("describes a second job");
      case Kind::fault: break;
      case Kind::end:
        ended_.insert(record.pe);
        --verdict_.unfinished;
        break;
      case Kind::doorbell:
      case Kind::wqe:
      case Kind::packet:
      case Kind::completion:
      case Kind::halt: take_step(record); break;
      default: stage_.set_up(record);
    }
    return !verdict_.difference;
  }

  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

 private:
  void keep(const Record& made) {
    if (made.kind == Kind::halt) halt_ = made.text();
    if (made_) return;
    made_data_.assign(made.data.begin(), made.data.end());
    made_ = made;
    made_->data = made_data_;
  }

  void take_step(const Record& record) {
    Stage::Queue& queue = stage_.queue(record);
    made_.reset();
    Difference difference;
    if (record.kind == Kind::halt) {
      queue.sender.halt(std::string(record.text()));
    } else if (queue.sender.is_halted()) {
      difference = "the model has stopped this queue: " + halt_;
    } else {
      difference = record.kind == Kind::doorbell ? ring(queue, record)
                   : record.kind == Kind::wqe    ? fetch(queue, record)
                   : record.kind == Kind::packet ? transmit(queue, record)
                                                 : complete(queue, record);
    }
    // What a packet's step reports is a lost datagram, which is no error.
    if (const std::string error = queue.sender.take_report();
        !error.empty() && verdict_.first_error.empty() &&
        (record.kind != Kind::packet || queue.sender.is_halted())) {
      verdict_.first_error = fmt::format("{}: {}", stage_.name_of(record), error);
    }
    if (!difference) return;
    const bool has_wqebb = record.kind != Kind::doorbell;
    verdict_.difference = fmt::format(
        "record {}, at byte {}, a {} of {} on QP {:#x}{}: {}", reader_->number(), reader_->offset(),
        name_of(record.kind), stage_.name_of(record), record[Field::qpn],
        has_wqebb ? fmt::format(" for WQEBB {}", record[Field::wqebb] & 0xffff) : "", *difference);
  }

  /// Compares the record with the first that the model made in this step.
  Difference check(const Record& record) const {
    if (made_ && made_->kind == record.kind) return compare(record, *made_);
    if (made_ && made_->kind == Kind::halt) return "the model stops the queue instead: " + halt_;
    return made_ ? fmt::format("the model has a {} here instead", name_of(made_->kind))
                 : "the model sends no such packet";
  }

  Difference ring(Stage::Queue& queue, const Record& record) {
    *queue.pair.dbrec = htobe32(static_cast<std::uint32_t>(record[Field::record]));
    *queue.pair.doorbell = htobe64(record[Field::doorbell]);
    queue.sender.take_doorbell(verdict_.of_devices ? Sender::Doorbell::shared
                                                   : Sender::Doorbell::own);
    ++verdict_.doorbells;
    // A bad doorbell is refused before its record is read.
    return queue.sender.is_halted() ? std::nullopt : check(record);
  }

  Difference fetch(Stage::Queue& queue, const Record& record) {
    Sender& sender = queue.sender;
    const std::size_t longest =
        verdict_.of_devices ? hal::max_rc_wqe_segments : hal::max_wqe_segments;
    if (record.data.size() > longest * hal::mlx5::segment_bytes ||
        sender.in_flight() == most_in_flight) {
      reader_->refuse("has an impossible WQE");
    }
    if (!sender.can_fetch()) return "no doorbell has been rung for it";
    const std::span ring(reinterpret_cast<std::byte*>(queue.pair.ring),
                         std::size_t{queue.pair.depth} * hal::mlx5::wqebb_bytes);
    std::size_t at = queue.next_wqebb % queue.pair.depth * hal::mlx5::wqebb_bytes;
    for (const std::byte byte : record.data) ring[at++ % ring.size()] = byte;
    sender.fetch(static_cast<hal::Syndrome>(record[Field::injected]));
    if (!sender.is_halted()) queue.next_wqebb = sender.flight(sender.in_flight() - 1).end_wqebb;
    ++verdict_.wqes;
    return check(record);
  }

  Difference transmit(Stage::Queue& queue, const Record& record) {
    Sender& sender = queue.sender;
    std::size_t index = 0;
    while (index < sender.in_flight() && sender.flight(index).wqebb != record[Field::wqebb])
      ++index;
    if (index == sender.in_flight()) return "its WQE is not in flight";
    const Flight& flight = sender.flight(index);
    if (flight.defect) return "the model refuses its WQE: " + flight.defect->reason;
    const std::uint64_t offset = record[Field::offset];
    const std::uint64_t bytes = record[Field::bytes];
    const std::uint64_t length = flight.wqe.bytes();
    if (flight.finished || offset > length || bytes > length - std::max(offset, flight.sent) ||
        bytes > TraceHooks::most_packet_bytes ||
        (flight.wqe.verb == hal::Verb::atomic && bytes != length)) {
      return fmt::format("it does not fit in its WQE's message of {} bytes", length);
    }
    if (!sender.may_transmit(index)) return "it has overtaken a WQE that it must stay behind";

    if (verdict_.of_devices) return transmit_as_answered(sender, index, record);

    Port* peer = stage_.port(record[Field::peer]);
    const std::span remote = open(peer, record[Field::key], record[Field::address], bytes);
    const std::span local = local_bytes(stage_.port(record.pe + 1), flight.wqe, offset, bytes);
    const std::uint64_t old_value = htole64(record[Field::old_value]);
    const bool returns = brings_data_back(flight.wqe.verb);
    fill(returns ? remote : local, flight.wqe.verb == hal::Verb::atomic
                                       ? std::as_bytes(std::span(&old_value, 1))
                                       : record.data);
    with_faults(record, [&] { sender.transmit(index, offset, static_cast<std::uint32_t>(bytes)); });
    verdict_.bytes += record.data.size();
    if (Difference difference = check(record)) return difference;
    if (!record.data.empty() && !std::ranges::equal(returns ? local : remote, record.data)) {
      return "the model did not deliver its bytes";
    }
    return std::nullopt;
  }

  Difference transmit_as_answered(Sender& sender, std::size_t index, const Record& record) {
    if (record[Field::refusal] > static_cast<std::uint64_t>(Refusal::bad_indirection))
      reader_->refuse("has an impossible refusal");
    Environment& nic = stage_.environment(record);
    const hal::Wqe& wqe = sender.flight(index).wqe;
    if (!brings_data_back(wqe.verb))
      fill_buffers(nic.port, wqe, record[Field::offset], record.data);
    const RecordedAnswer answer{
        {static_cast<Refusal>(record[Field::refusal]), record[Field::old_value]}, record.data};
    nic.recorded_answer = &answer;
    sender.transmit(index, record[Field::offset], static_cast<std::uint32_t>(record[Field::bytes]));
    nic.recorded_answer = nullptr;
    verdict_.bytes += record.data.size();
    return check(record);
  }

  /// A packet is recorded when its answer comes, and a fault may have struck while that was on its
  /// way. So the packet's own record says what state it met.
  void with_faults(const Record& record, const auto& send) {
    const auto met = [&](Refusal refusal) {
      return record[Field::refusal] == static_cast<std::uint64_t>(refusal);
    };
    Port* peer = stage_.port(record[Field::peer]);
    if (peer != nullptr) {
      peer->state().link_down = met(Refusal::link_down);
      peer->state().keys_revoked = met(Refusal::key_revoked);
    }
    PortState& own = stage_.port(record.pe + 1)->state();
    const bool to_self = peer != nullptr && &peer->state() == &own;
    own.link_down = met(Refusal::own_link_down) || (to_self && met(Refusal::link_down));

    const auto connection = stage_.connection(record[Field::peer], record[Field::peer_qpn]);
    if (!connection || to_self) {
      send();
      return;
    }
    std::atomic<QueueEntry>& entry =
        *peer->state().queue(static_cast<std::uint32_t>(record[Field::peer_qpn]));
    const QueueEntry before = entry.exchange(
        met(Refusal::queue_not_ready) ? QueueEntry{QueueState::failed, 0, 0} : *connection);
    send();
    entry = before;
  }

  Difference complete(Stage::Queue& queue, const Record& record) {
    Sender& sender = queue.sender;
    if (sender.in_flight() == 0) return "no WQE is in flight";
    const std::optional<mlx5_cqe64> recorded = cqe_in(record.data);
    if (verdict_.of_devices && !sender.can_complete()) finish_as_recorded(sender, recorded);
    // A WQE that loses its local key fails with no packet.
    if (!sender.can_complete()) sender.transmit(0, sender.flight(0).sent, sizeof(std::uint64_t));
    if (made_ || !sender.can_complete()) return "the oldest WQE has not been sent in full";
    sender.complete();
    if (!record.data.empty()) ++verdict_.cqes;
    if (auto made = cqe_in(made_data_); made && recorded && verdict_.of_devices) {
      // These depend on the clock, and on the other queues of the CQ.
      made->timestamp = recorded->timestamp;
      made->op_own = static_cast<std::uint8_t>((made->op_own & ~MLX5_CQE_OWNER_MASK) |
                                               (recorded->op_own & MLX5_CQE_OWNER_MASK));
      std::memcpy(made_data_.data(), &*made, sizeof *made);
    }
    return check(record);
  }

  /// The trace holds neither the entries of indirect keys nor the state of CQs.
  static void finish_as_recorded(Sender& sender, const std::optional<mlx5_cqe64>& cqe) {
    const bool failed = cqe && cqe->op_own >> 4 == MLX5_CQE_REQ_ERR;
    const auto syndrome =
        static_cast<hal::Syndrome>(failed ? std::bit_cast<mlx5_err_cqe>(*cqe).syndrome : 0);
    if (syndrome == hal::Syndrome::flushed) return;
    if (is_local(sender.flight(0).wqe.verb) || syndrome == hal::Syndrome::local_protection) {
      sender.finish(
          0, failed ? std::optional(hal::Defect{syndrome, "the trace does not hold the cause"})
                    : std::nullopt);
    }
  }

  const Reader* reader_;
  Verdict verdict_;
  std::set<std::uint64_t> ports_;
  std::set<std::uint64_t> ended_;
  std::optional<Record> made_;
  std::vector<std::byte> made_data_;
  std::string halt_;
  Stage stage_;  ///< Last, because it makes records until it is gone.
};

}  // namespace

Verdict replay(Reader& reader, const std::function<void(const Record&)>& each) {
  std::optional<Record> record = reader.next();
  if (!record) return {};
  Replayer replayer(reader, *record);
  while ((record = reader.next()) && replayer.take(*record)) {
    if (each) each(*record);
  }
  return replayer.verdict();
}

}  // namespace belfry::sim::trace
