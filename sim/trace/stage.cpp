#include "sim/trace/stage.hpp"

#include <bit>
#include <utility>

namespace belfry::sim::trace {
namespace {

int size_of(const Reader& reader, const Record& job) {
  if (job.kind != Kind::job) reader.refuse("should describe the job");
  if (job[Field::pes] == 0 || job[Field::pes] >= PortState::max_ports) {
    reader.refuse("has an impossible number of PEs");
  }
  return static_cast<int>(job[Field::pes]);
}

}  // namespace

Stage::Queue::Queue(Environment& nic, const hal::QueueRequest& request, std::uint32_t qpn)
    : memory({.type = request.type, .depth = request.depth}, qpn, nic.options.first_count),
      pair(memory.pair(0)),
      // What software had consumed is not recorded, so an overrun is taken on trust.
      completions({.entries = pair.completions, .depth = pair.depth}, nic.options.first_count,
                  nullptr),
      sender(nic, pair, completions, {.type = request.type}),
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
      sink_(std::move(sink)),
      fabric_(size_of(reader, job), Fabric::Reach::one_process) {
  options_ = options_of(job);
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
  Queue& made = own.queues.try_emplace(qpn, own.environment, set->second, qpn).first->second;
  state = before;
  return made;
}

}  // namespace belfry::sim::trace
