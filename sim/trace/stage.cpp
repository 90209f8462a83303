#include "sim/trace/stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace belfry::sim::trace {
namespace {

int size_of(const Reader& reader, const Record& job) {
  if (job.kind == Kind::fabric) return PortState::max_ports - 1;
  if (job.kind != Kind::job) reader.refuse("should describe the job");
  if (job[Field::pes] == 0 || job[Field::pes] >= PortState::max_ports) {
    reader.refuse("has an impossible number of PEs");
  }
  return static_cast<int>(job[Field::pes]);
}

}  // namespace

Stage::Queue::Queue(Environment& nic, std::uint32_t qpn, std::uint32_t depth,
                    const Sender::Setup& setup)
    : memory({.type = setup.type, .depth = depth}, qpn, nic.options.first_count),
      pair(memory.pair(0)),
      // What software had consumed is not recorded, so an overrun is taken on trust.
      completions({.entries = pair.completions, .depth = pair.depth}, nic.options.first_count,
                  nullptr),
      sender(nic, pair, completions, setup),
      next_wqebb(nic.options.first_count) {}

Stage::Nic::Nic(Stage& stage, int pe)
    : recorder(pe, stage.sink_),
      environment{.options = stage.options_,
                  .lid = static_cast<Lid>(pe + 1),
                  .fabric = &stage.fabric_,
                  .port = &stage.fabric_.create(static_cast<Lid>(pe + 1)),
                  .audit = nullptr,
                  .report = {},
                  .trace_hooks = &recorder} {
  environment.port->state().dc_key = stage.options_.dc_key;
}

Stage::Stage(const Reader& reader, const Record& job, Recorder::Sink sink)
    : reader_(&reader),
      of_devices_(job.kind == Kind::fabric),
      sink_(std::move(sink)),
      fabric_(size_of(reader, job), Fabric::Reach::one_process) {
  if (of_devices_) {
    fabric_.name_ports_by_lid();
  } else {
    options_ = options_of(job);
  }
}

std::string Stage::name_of(const Record& record) const {
  return fabric_.name_of(static_cast<Lid>(record.pe + 1));
}

Stage::Nic& Stage::nic(const Record& record) {
  return nics_.try_emplace(record.pe + 1, *this, static_cast<int>(record.pe)).first->second;
}

Port* Stage::port(std::uint64_t lid) {
  const auto found = nics_.find(lid);
  return found != nics_.end() ? found->second.environment.port : nullptr;
}

std::optional<QueueEntry> Stage::connection(std::uint64_t lid, std::uint64_t qpn) const {
  const auto owner = nics_.find(lid);
  if (owner == nics_.end() || qpn > UINT32_MAX) return std::nullopt;
  const auto found = owner->second.connections.find(static_cast<std::uint32_t>(qpn));
  return found != owner->second.connections.end() ? std::optional(found->second) : std::nullopt;
}

std::atomic<QueueEntry>& Stage::entry(Nic& nic, std::uint64_t qpn) const {
  std::atomic<QueueEntry>* found =
      qpn <= UINT32_MAX ? nic.environment.port->state().queue(static_cast<std::uint32_t>(qpn))
                        : nullptr;
  if (found == nullptr) reader_->refuse("has an impossible QP number");
  return *found;
}

KeyEntry& Stage::key_entry(Nic& nic, std::uint64_t key) const {
  if (key >> 8 == 0 || key >> 8 > PortState::max_keys) reader_->refuse("has an impossible key");
  return nic.environment.port->state().keys.at(key >> 8);
}

void Stage::set_up(const Record& record) {
  if (of_devices_) {
    set_up_device(record);
    return;
  }
  if (record.kind > Kind::end) reader_->refuse("belongs in a trace of `belfry vnic`");
  Nic& own = nic(record);
  switch (record.kind) {
    case Kind::key_added: add_key(own, record); break;
    case Kind::key_removed:
      own.regions.erase(key_entry(own, record[Field::key]).key.exchange(0));
      break;
    case Kind::target_created: entry(own, record[Field::qpn]) = {QueueState::target, 0, 0}; break;
    case Kind::queues_created: create_queues(own, record); break;
    case Kind::queues_destroyed: destroy_queues(own, record); break;
    default: {
      const QueueEntry connected{QueueState::connected, static_cast<Lid>(record[Field::peer]),
                                 static_cast<std::uint32_t>(record[Field::peer_qpn])};
      entry(own, record[Field::qpn]) = connected;
      own.connections[static_cast<std::uint32_t>(record[Field::qpn])] = connected;
    }
  }
}

void Stage::set_up_device(const Record& record) {
  Nic& own = nic(record);
  switch (record.kind) {
    case Kind::port:
      own.environment.options.roce = record[Field::roce] != 0;
      if (record[Field::seeded] != 0) own.environment.options.seed = record[Field::seed];
      break;
    case Kind::key_set:
    case Kind::key_removed:
      own.regions.erase(key_entry(own, record[Field::key]).key.exchange(0));
      if (record.kind == Kind::key_removed) break;
      add_key(own, record);
      key_entry(own, record[Field::key]).domain = static_cast<std::uint32_t>(record[Field::domain]);
      break;
    case Kind::queue_started: start_queue(own, record); break;
    case Kind::queue_changed: {
      if (record[Field::state] > static_cast<std::uint64_t>(QueueState::failed))
        reader_->refuse("has an impossible state");
      const std::uint64_t gid = record[Field::routed_gid];
      queue(record).sender.set_path(
          {.link_up = record[Field::link_up] != 0,
           .mtu = static_cast<std::uint16_t>(record[Field::mtu]),
           .routed_gid =
               gid != 0 ? std::optional(static_cast<std::uint8_t>(gid - 1)) : std::nullopt});
      entry(own, record[Field::qpn]) = {static_cast<QueueState>(record[Field::state]),
                                        static_cast<Lid>(record[Field::peer]),
                                        static_cast<std::uint32_t>(record[Field::peer_qpn])};
      break;
    }
    case Kind::queues_destroyed:
      own.queues.erase(static_cast<std::uint32_t>(record[Field::qpn]));
      break;
    default: reader_->refuse("belongs in a trace of `belfry run`");
  }
}

void Stage::start_queue(Nic& nic, const Record& record) {
  entry(nic, record[Field::qpn]);
  const auto qpn = static_cast<std::uint32_t>(record[Field::qpn]);
  const std::uint64_t depth = std::max<std::uint64_t>(record[Field::depth], 2);
  const std::uint64_t segments = record[Field::max_segments];
  if (nic.queues.contains(qpn) || depth > hal::mlx5::max_depth || !std::has_single_bit(depth) ||
      record[Field::transport] > static_cast<std::uint64_t>(hal::QueueType::xrc) || segments == 0 ||
      segments > hal::max_rc_wqe_segments) {
    reader_->refuse("has an impossible queue");
  }
  nic.queues.try_emplace(
      qpn, nic.environment, qpn, static_cast<std::uint32_t>(depth),
      Sender::Setup{.type = static_cast<hal::QueueType>(record[Field::transport]),
                    .domain = static_cast<std::uint32_t>(record[Field::domain]),
                    .user_index = static_cast<std::uint32_t>(record[Field::user_index]),
                    .max_segments = segments,
                    .serves_other_stacks = true});
}

void Stage::add_key(Nic& nic, const Record& record) {
  constexpr std::uint64_t largest_region = std::uint64_t{1} << 40;
  KeyEntry& key = key_entry(nic, record[Field::key]);
  const std::uint64_t bytes = record[Field::bytes];
  if (key.key != 0 || bytes > largest_region) reader_->refuse("has an impossible region");
  // Atomics need the memory to be aligned as its name is.
  const std::size_t skip = record[Field::address] % sizeof(std::uint64_t);
  hal::Mapping memory = hal::Mapping::create(skip + bytes + 1, /*shared=*/false);
  key.region = {.bytes = {memory.data() + skip, bytes},
                .address = record[Field::address],
                .access = access_of(record[Field::access])};
  key.key = static_cast<std::uint32_t>(record[Field::key]);
  nic.regions[key.key] = std::move(memory);
}

void Stage::create_queues(Nic& nic, const Record& record) {
  const std::uint64_t first = record[Field::qpn];
  const std::uint64_t count = record[Field::count];
  const std::uint64_t depth = record[Field::depth];
  // A NIC never uses a number twice.
  const auto last = nic.requests.rbegin();
  if (count == 0 || count > UINT32_MAX || depth < 2 || depth > hal::mlx5::max_depth ||
      !std::has_single_bit(depth) ||
      (last != nic.requests.rend() && first < last->first + last->second.count)) {
    reader_->refuse("has impossible queues");
  }
  entry(nic, first + count - 1);
  const bool dc = record[Field::dc] != 0;
  for (std::uint64_t i = 0; i < count; ++i) {
    entry(nic, first + i)
        .store({dc ? QueueState::initiator : QueueState::unconnected, 0, 0},
               std::memory_order_relaxed);
  }
  nic.requests[static_cast<std::uint32_t>(first)] = {
      .type = dc ? hal::QueueType::dci : hal::QueueType::rc,
      .count = static_cast<std::uint32_t>(count),
      .depth = static_cast<std::uint32_t>(depth)};
}

void Stage::destroy_queues(Nic& nic, const Record& record) {
  const auto found = nic.requests.find(static_cast<std::uint32_t>(record[Field::qpn]));
  if (found == nic.requests.end() || found->second.depth == 0) {
    reader_->refuse("destroys queues that do not exist");
  }
  for (std::uint32_t qpn = found->first; qpn < found->first + found->second.count; ++qpn) {
    nic.queues.erase(qpn);
    nic.connections.erase(qpn);
    entry(nic, qpn).store({QueueState::absent, 0, 0}, std::memory_order_relaxed);
  }
  found->second.depth = 0;
}

Stage::Queue& Stage::queue(const Record& record) {
  Nic& own = nic(record);
  std::atomic<QueueEntry>& state = entry(own, record[Field::qpn]);
  const auto qpn = static_cast<std::uint32_t>(record[Field::qpn]);
  if (const auto found = own.queues.find(qpn); found != own.queues.end()) return found->second;

  const auto after = own.requests.upper_bound(qpn);
  const auto set = after == own.requests.begin() ? own.requests.end() : std::prev(after);
  if (set == own.requests.end() || set->second.depth == 0 ||
      qpn - set->first >= set->second.count) {
    reader_->refuse("is for a queue that does not exist");
  }
  const QueueEntry before = state;
  Queue& made = own.queues
                    .try_emplace(qpn, own.environment, qpn, set->second.depth,
                                 Sender::Setup{.type = set->second.type})
                    .first->second;
  state = before;
  return made;
}

}  // namespace belfry::sim::trace
