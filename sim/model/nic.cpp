#include "sim/model/nic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <exception>
#include <numbers>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/soft/atomic_unit.hpp"
#include "hal/nic/soft/dma.hpp"
#include "hal/nic/soft/queue_memory.hpp"
#include "sim/model/address.hpp"
#include "sim/model/withheld.hpp"

namespace belfry::sim {
namespace {

struct Address {
  hal::SharedName port;
  std::uint32_t target;
};

}  // namespace

class Nic::Key final : public hal::Registration {
 public:
  Key(KeyEntry& entry, TraceHooks* trace_hooks, Withheld* withheld)
      : entry_(&entry), key_(entry.key), trace_hooks_(trace_hooks), withheld_(withheld) {
    if (trace_hooks_ != nullptr) trace_hooks_->key_added(key_, entry.region);
  }
  ~Key() override {
    if (withheld_ != nullptr) withheld_->drop(entry_->region.bytes);
    entry_->key = 0;
    if (trace_hooks_ != nullptr) trace_hooks_->key_removed(key_);
  }
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;

  [[nodiscard]] std::uint32_t lkey() const override { return key_; }
  [[nodiscard]] std::uint32_t rkey() const override { return key_; }

 private:
  KeyEntry* entry_;
  std::uint32_t key_;
  TraceHooks* trace_hooks_;
  Withheld* withheld_;
};

/// Most pairs are those of contexts that the program never creates. Until a pair is asked for, it
/// is only an entry in the port, which is all that its peer needs.
class Nic::Queues final : public hal::QueueSet {
 public:
  Queues(Nic& nic, const hal::QueueRequest& request, std::uint32_t first_number)
      : nic_(&nic),
        request_(request),
        first_number_(first_number),
        watched_(request.poster.is_real_gpu() ? nic.serving_.size() : 0),
        memory_(request, first_number, nic.environment_.options.first_count,
                hal::QueueMemory::Prepared::none),
        opened_(request.count) {
    if (nic.trace_hooks_) nic.trace_hooks_->queues_created(first_number, request);
    const bool rc = request.type == hal::QueueType::rc;
    set_entries(rc ? QueueState::unconnected : QueueState::initiator);
    for (std::uint32_t i = 0; i < request.count && !watched_.empty(); ++i) {
      // The busy queues are those to one peer, which are evenly spaced. This spreads any spacing.
      const double place = std::fmod(i * std::numbers::phi, 1);
      const auto server = static_cast<std::size_t>(place * static_cast<double>(watched_.size()));
      std::optional<hal::Scatter>& scatter = nic.serving_[server].scatter;
      opened_[i] = &open(i, scatter ? &*scatter : nullptr);
      watched_[server].push_back(opened_[i]);
    }
    const std::scoped_lock lock(nic.mutex_);
    const auto idle = nic.hold_servers();
    nic.queues_.push_back(this);
  }

  ~Queues() override {
    const hal::executor::NoPreemption holding_locks;
    const std::scoped_lock lock(nic_->mutex_);
    const auto idle = nic_->hold_servers();
    std::erase(nic_->queues_, this);
    nic_->past_marks_ += marks();
    for (const std::span<std::byte> bytes : {memory_.bytes(), memory_.completion_bytes()}) {
      if (nic_->audit_) nic_->audit_->release(bytes.data(), bytes.size());
    }
    requesters_.clear();
    set_entries(QueueState::absent);
    if (nic_->trace_hooks_) nic_->trace_hooks_->queues_destroyed(first_number_);
  }

  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;

  [[nodiscard]] hal::QueuePair pair(std::uint32_t index) const override {
    const hal::executor::NoPreemption holding_a_lock;
    const std::scoped_lock lock(nic_->mutex_);
    Requester*& requester = opened_.at(index);
    if (requester == nullptr) {
      const auto idle = nic_->hold_servers();
      requester = &open(index);
    }
    return requester->pair();
  }

  [[nodiscard]] std::uint32_t number(std::uint32_t index) const override {
    return first_number_ + index;
  }

  void connect(std::uint32_t index, int peer, std::uint32_t peer_number) override {
    const auto lid = static_cast<Lid>(peer + 1);
    if (Requester* requester = opened_.at(index)) {
      requester->connect(lid, peer_number);
      return;
    }
    if (nic_->trace_hooks_) nic_->trace_hooks_->queue_connected(number(index), lid, peer_number);
    entry(index).store({QueueState::connected, lid, peer_number}, std::memory_order_release);
  }

  /// Looks at the doorbells that task `server` watches. Gives whether a real GPU has rung.
  bool poll(std::size_t server) {
    bool rung = false;
    if (server >= watched_.size()) return false;
    for (Requester* requester : watched_[server]) rung = requester->poll_doorbell() || rung;
    if (!rung) return false;
    for (Requester* requester : watched_[server]) requester->end_poll();
    return true;
  }

  void resume_waiting() {
    for (Requester& requester : requesters_) {
      if (requester.is_waiting()) requester.resume();
    }
  }

  void resume() {
    for (Requester& requester : requesters_) requester.resume();
  }

  Marks marks() {
    Marks total;
    for (Requester& requester : requesters_) total += requester.marks();
    return total;
  }

 private:
  [[nodiscard]] std::atomic<QueueEntry>& entry(std::uint32_t index) const {
    return *nic_->environment_.port->state().queue(number(index));
  }

  void set_entries(QueueState state) {
    for (std::uint32_t i = 0; i < request_.count; ++i) {
      entry(i).store({state, 0, 0}, std::memory_order_release);
    }
  }

  Requester& open(std::uint32_t index, hal::Scatter* scatter = nullptr) const {
    memory_.prepare(index);
    hal::QueuePair pair = memory_.pair(index);
    Audit* audit = !watched_.empty() ? nullptr : nic_->environment_.audit;
    pair.shares_doorbell = audit != nullptr;  // As the audit takes it to.
    const hal::Processor& owner = memory_.owner();
    completions_.emplace_back(
        CompletionQueue::Layout{.entries = pair.completions,
                                .depth = pair.depth,
                                .dbrec = request_.ignore_overrun ? nullptr : pair.cq_dbrec,
                                .owner = owner,
                                .dbrec_owner = owner},
        nic_->environment_.options.first_count, audit);
    return requesters_.emplace_back(nic_->environment_, pair, completions_.back(),
                                    Requester::Setup{.type = request_.type,
                                                     .audit = audit,
                                                     .has_entry = true,
                                                     .owners = {owner, owner},
                                                     .scatter = scatter});
  }

  Nic* nic_;
  hal::QueueRequest request_;
  std::uint32_t first_number_;
  /// For a real GPU, whose doorbells notify nobody: the queues that each task polls.
  std::vector<std::vector<Requester*>> watched_;
  hal::QueueMemory memory_;
  // These three grow under the NIC's mutex, with its servers held.
  mutable std::deque<CompletionQueue> completions_;
  mutable std::deque<Requester> requesters_;
  mutable std::vector<Requester*> opened_;  ///< By index, or null.
};

Marks& Marks::operator+=(const Marks& other) {
  for (std::uint64_t Marks::* count :
       {&Marks::doorbells, &Marks::wqes, &Marks::bytes, &Marks::completions, &Marks::errors,
        &Marks::flushes, &Marks::full_rings, &Marks::wrapped_wqes, &Marks::index_wraps,
        &Marks::completion_laps, &Marks::packets, &Marks::overtakes, &Marks::shuffled_packets,
        &Marks::streak_wqes, &Marks::withheld_writes}) {
    this->*count += other.*count;
  }
  longest_message = std::max(longest_message, other.longest_message);
  return *this;
}

Nic::Nic(std::shared_ptr<Fabric> fabric, int pe, const Options& options, hal::ErrorSink report,
         std::unique_ptr<TraceHooks> trace_hooks)
    : fabric_(std::move(fabric)),
      trace_hooks_(std::move(trace_hooks)),
      environment_{.options = options,
                   .lid = static_cast<Lid>(pe + 1),
                   .fabric = fabric_.get(),
                   .port = &fabric_->create(static_cast<Lid>(pe + 1)),
                   .audit = nullptr,
                   .report = std::move(report),
                   .trace_hooks = trace_hooks_.get()} {
  // An atomic cannot be split.
  if (options.max_message < sizeof(std::uint64_t) || options.max_message > Options{}.max_message) {
    throw Error(fmt::format("the simulated port's message limit is {} bytes; use 8 to {}",
                            options.max_message, Options{}.max_message));
  }
  environment_.port->state().dc_key = options.dc_key;
  if (options.audit) environment_.audit = &audit_.emplace(environment_.report);
  for (const Fault& fault : options.faults) validate(fault, fabric_->size());
  if (options.seed || std::ranges::any_of(options.faults, hal::strikes_at_wqe)) {
    environment_.explorer = &explorer_.emplace(environment_);
  }
  if (options.withholds_writes) {
    environment_.port->withheld() = std::make_shared<Withheld>(
        hal::Random(~options.seed.value_or(0), environment_.lid), environment_.port->state().work);
  }
  serving_ = std::vector<Serving>(explorer_ ? 1 : std::max(options.threads, 1));
  if (explorer_ || options.packets_only || options.withholds_writes ||
      fabric_->reach() != Fabric::Reach::one_process) {
    start_tasks(1);
  }
}

Nic::~Nic() { stop(); }

hal::NicTraits Nic::traits() const {
  const Options& options = environment_.options;
  return {.max_message = options.max_message,
          .address_segments = options.roce ? 3U : 1U,
          .big_endian_replies = options.big_endian_replies,
          .first_count = options.first_count,
          .audit_hooks = environment_.audit,
          .needs_flush = options.withholds_writes,
          .takes_gpu_views = !explorer_ && !options.packets_only};
}

std::uint32_t Nic::take_numbers(std::uint32_t count) {
  const std::scoped_lock lock(mutex_);
  const std::size_t limit = environment_.port->state().queues.size();
  if (count > limit - (next_number_ - PortState::first_qpn)) {
    throw Error(
        fmt::format("the simulated NIC has only {} queue pairs; use --transport dc", limit));
  }
  return std::exchange(next_number_, next_number_ + count);
}

std::vector<std::byte> Nic::address() {
  if (!own_target_) {
    own_target_ = take_numbers(1);
    *environment_.port->state().queue(*own_target_) = {QueueState::target, 0, 0};
    if (trace_hooks_) trace_hooks_->target_created(*own_target_);
  }
  const Address address{environment_.port->name(), *own_target_};
  const auto bytes = std::as_bytes(std::span(&address, 1));
  return {bytes.begin(), bytes.end()};
}

void Nic::set_peers(std::span<const std::byte> addresses) {
  targets_.resize(addresses.size() / sizeof(Address));
  for (std::size_t pe = 0; pe < targets_.size(); ++pe) {
    Address address{};
    std::memcpy(&address, &addresses[pe * sizeof address], sizeof address);
    targets_[pe] = address.target;
    fabric_->introduce(static_cast<Lid>(pe + 1), address.port);
  }
}

hal::mlx5::AddressVector Nic::address_vector(int peer) const {
  return address_vector_of(static_cast<Lid>(peer + 1), targets_.at(peer), environment_.options);
}

std::unique_ptr<hal::Registration> Nic::register_memory(const hal::Region& region) {
  hal::prepare_dma(region.owner, region.bytes.data());
  hal::prepare_atomics(region.owner, region.shares_atomics);
  Port& port = *environment_.port;
  Withheld* withheld = port.withheld_for(region);
  hal::Region shown = region;
  if (withheld != nullptr) {
    shown.shared = {};  // Or other processes would write to it themselves.
    hal::executor::this_machine().receive_through(port.withheld());
  }
  const std::scoped_lock lock(mutex_);
  if (KeyEntry* entry = port.add_key(shown, 0))
    return std::make_unique<Key>(*entry, trace_hooks_.get(), withheld);
  throw Error(fmt::format("the simulated NIC has only {} keys; register fewer buffers",
                          PortState::max_keys));
}

void Nic::view_gpu_memory(int peer, const hal::GpuView& view) {
  Port* port = fabric_->find(static_cast<Lid>(peer + 1));
  const auto idle = hold_servers();
  if (port != nullptr) port->set_gpu_view(view);
}

std::unique_ptr<hal::QueueSet> Nic::create_queues(const hal::QueueRequest& request) {
  if (hal::SideLaunches::work_on(request.poster)) prepare_kernels(request.poster);
  auto queues = std::make_unique<Queues>(*this, request, take_numbers(request.count));
  if (request.poster.is_real_gpu()) {
    polls_ = true;
    start_tasks(serving_.size());
    hal::scheduler().notify(environment_.port->state().work);
  }
  return queues;
}

void Nic::prepare_kernels(const hal::Processor& gpu) {
  const std::scoped_lock lock(mutex_);
  if (environment_.port->gpu_copier() != nullptr) return;
  environment_.port->make_gpu_copier(gpu);
  for (Serving& server : serving_) server.scatter.emplace(gpu, environment_.options.queue_order);
}

void Nic::freeze() { environment_.frozen = true; }

void Nic::report_errors() {
  std::unique_lock lock(environment_.error_mutex);
  const std::string cause = environment_.error_cause;
  lock.unlock();
  if (!cause.empty()) environment_.report(cause);
}

void Nic::stop() {
  freeze();
  tasks_.clear();
}

void Nic::stall() { environment_.stalled = true; }

void Nic::resume() {
  environment_.stalled = false;
  hal::scheduler().notify(environment_.port->state().work);
  const hal::executor::NoPreemption holding_locks;
  const std::scoped_lock lock(mutex_);
  for (Queues* queues : queues_) queues->resume();
}

std::vector<std::string> Nic::unstruck_faults() const {
  return explorer_ ? explorer_->injector().unstruck() : std::vector<std::string>{};
}

Marks Nic::marks() {
  const hal::executor::NoPreemption holding_locks;
  const std::scoped_lock lock(mutex_);
  Marks total = past_marks_;
  for (Queues* queues : queues_) total += queues->marks();
  if (const auto& withheld = environment_.port->withheld())
    total.withheld_writes = withheld->count();
  return total;
}

std::vector<std::unique_lock<std::mutex>> Nic::hold_servers() {
  std::vector<std::unique_lock<std::mutex>> locks;
  locks.reserve(serving_.size());
  for (Serving& server : serving_) locks.emplace_back(server.mutex);
  return locks;
}

void Nic::start_tasks(std::size_t count) {
  for (std::size_t server = tasks_.size(); server < count; ++server) {
    const auto step = [this, server, idle_polls = std::uint32_t{0}]() mutable {
      try {
        return work(server, idle_polls);
      } catch (const std::exception& error) {
        environment_.report(error.what());
        return hal::Scheduler::forever;
      }
    };
    tasks_.push_back(hal::scheduler().attach("belfry-nic", environment_.port->state().work, step));
  }
}

hal::Scheduler::Duration Nic::work(std::size_t server, std::uint32_t& idle_polls) {
  const bool called = server == 0 && fabric_->serve(environment_.lid);
  const bool rung = serve_queues(server);
  auto idle_for = explorer_ ? explorer_->run() : hal::Scheduler::forever;
  if (const auto& withheld = environment_.port->withheld()) {
    idle_for = std::min(idle_for, withheld->land_due());
  }
  if (!polls_) return idle_for;
  // A real GPU's doorbell notifies nobody.
  idle_polls = called || rung || idle_for.count() == 0 ? 0 : std::max(idle_polls, idle_polls + 1);
  hal::scheduler().pause(idle_polls);
  return {};
}

bool Nic::serve_queues(std::size_t server) {
  const bool some_are_waiting = server == 0 && environment_.waiting_queues != 0;
  if (!polls_ && !some_are_waiting) return false;
  const std::scoped_lock lock(serving_[server].mutex);
  bool rung = false;
  for (Queues* queues : queues_) {
    rung = queues->poll(server) || rung;
    if (some_are_waiting) queues->resume_waiting();
  }
  return rung;
}

}  // namespace belfry::sim
