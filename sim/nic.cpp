#include "sim/nic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <exception>
#include <utility>

#include <belfry/hal/error.hpp>

#include "hal/host_rings.hpp"
#include "sim/address.hpp"

namespace belfry::sim {
namespace {

struct Address {
  hal::SharedName port;
  std::uint32_t target;
};

}  // namespace

class Nic::Key final : public hal::Registration {
 public:
  explicit Key(KeyEntry& entry) : entry_(&entry), key_(entry.key) {}
  ~Key() override { entry_->key = 0; }
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;

  [[nodiscard]] std::uint32_t local_key() const override { return key_; }
  [[nodiscard]] std::uint32_t remote_key() const override { return key_; }

 private:
  KeyEntry* entry_;
  std::uint32_t key_;
};

class Nic::Queues final : public hal::QueueSet {
 public:
  Queues(Nic& nic, const hal::QueueRequest& request, std::uint32_t first_number)
      : nic_(&nic),
        polled_(request.poster.is_real_gpu()),
        memory_(request, first_number, nic.environment_.options.first_count) {
    const std::uint64_t first_count = nic.environment_.options.first_count;
    Audit* audit = polled_ ? nullptr : nic.environment_.audit;
    for (std::uint32_t i = 0; i < request.count; ++i) {
      const hal::QueuePair pair = memory_.pair(i);
      completions_.emplace_back(
          CompletionQueue::Layout{
              .entries = pair.completions,
              .depth = pair.depth,
              .record = request.ignore_overrun ? nullptr : pair.completion_record},
          first_count, audit);
      requesters_.emplace_back(nic.environment_, pair, completions_.back(),
                               Requester::Setup{.type = request.type, .audit = audit});
    }
    const std::scoped_lock lock(nic.mutex_);
    nic.queues_.push_back(this);
  }

  ~Queues() override {
    const std::scoped_lock lock(nic_->mutex_);
    std::erase(nic_->queues_, this);
    nic_->past_marks_ += marks();
    if (nic_->audit_) nic_->audit_->release(memory_.bytes().data(), memory_.bytes().size());
    requesters_.clear();
  }

  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;

  [[nodiscard]] hal::QueuePair pair(std::uint32_t index) const override {
    return requesters_.at(index).pair();
  }

  void connect(std::uint32_t index, int peer, std::uint32_t peer_number) override {
    requesters_.at(index).connect(static_cast<Lid>(peer + 1), peer_number);
  }

  /// Gives whether a real GPU has rung.
  bool serve(bool some_are_waiting) {
    if (!polled_ && !some_are_waiting) return false;
    bool rung = false;
    for (Requester& requester : requesters_) {
      if (polled_ && requester.poll_doorbell()) {
        rung = true;
      } else if (requester.is_waiting()) {
        requester.resume();
      }
    }
    return rung;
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
  Nic* nic_;
  bool polled_;
  hal::HostRings memory_;
  std::deque<CompletionQueue> completions_;
  std::deque<Requester> requesters_;
};

Marks& Marks::operator+=(const Marks& other) {
  for (std::uint64_t Marks::* count :
       {&Marks::doorbells, &Marks::wqes, &Marks::bytes, &Marks::completions, &Marks::errors,
        &Marks::flushes, &Marks::full_rings, &Marks::wrapped_wqes, &Marks::index_wraps,
        &Marks::completion_laps, &Marks::packets}) {
    this->*count += other.*count;
  }
  longest_message = std::max(longest_message, other.longest_message);
  return *this;
}

Nic::Nic(std::shared_ptr<Fabric> fabric, int pe, const Options& options, hal::ErrorSink report)
    : fabric_(std::move(fabric)),
      environment_{.options = options,
                   .lid = static_cast<Lid>(pe + 1),
                   .fabric = fabric_.get(),
                   .port = &fabric_->create(static_cast<Lid>(pe + 1)),
                   .audit = nullptr,
                   .report = std::move(report)} {
  // An atomic cannot be split.
  if (options.max_message < sizeof(std::uint64_t) || options.max_message > Options{}.max_message) {
    throw Error(fmt::format("the simulated port's message limit is {} bytes; use 8 to {}",
                            options.max_message, Options{}.max_message));
  }
  environment_.port->state().dc_key = options.dc_key;
  if (options.audit) environment_.audit = &audit_.emplace(environment_.report);
  if (options.packets_only || fabric_->reach() != Fabric::Reach::one_process) start_task();
}

Nic::~Nic() { stop(); }

hal::NicTraits Nic::traits() const {
  const Options& options = environment_.options;
  return {.max_message = options.max_message,
          .address_segments = options.roce ? 3U : 1U,
          .big_endian_replies = options.big_endian_replies,
          .first_count = options.first_count,
          .observer = environment_.audit};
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
  }
  const Address address{environment_.port->name(), *own_target_};
  const auto bytes = std::as_bytes(std::span(&address, 1));
  return {bytes.begin(), bytes.end()};
}

void Nic::meet(std::span<const std::byte> addresses) {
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
  const std::scoped_lock lock(mutex_);
  if (KeyEntry* entry = environment_.port->add_key(region, 0)) return std::make_unique<Key>(*entry);
  throw Error(fmt::format("the simulated NIC has only {} keys; register fewer buffers",
                          PortState::max_keys));
}

std::unique_ptr<hal::QueueSet> Nic::create_queues(const hal::QueueRequest& request) {
  auto queues = std::make_unique<Queues>(*this, request, take_numbers(request.count));
  if (request.poster.is_real_gpu()) {
    polls_ = true;
    start_task();
    hal::scheduler().notify(environment_.port->state().work);
  }
  return queues;
}

void Nic::stop() {
  stall();
  stopping_ = true;
  hal::scheduler().notify(environment_.port->state().work);
  task_.reset();
}

void Nic::stall() { environment_.stalled = true; }

void Nic::resume() {
  environment_.stalled = false;
  const std::scoped_lock lock(mutex_);
  for (Queues* queues : queues_) queues->resume();
}

Marks Nic::marks() {
  const std::scoped_lock lock(mutex_);
  Marks total = past_marks_;
  for (Queues* queues : queues_) total += queues->marks();
  return total;
}

void Nic::start_task() {
  if (task_) return;
  task_ =
      hal::scheduler().spawn("belfry-nic", {.scheduler = hal::current_task().scheduler}, [this] {
        try {
          run_task();
        } catch (const std::exception& error) {
          environment_.report(error.what());
        }
      });
}

void Nic::run_task() {
  hal::Scheduler& scheduler = hal::scheduler();
  hal::Event& work = environment_.port->state().work;
  for (std::uint32_t idle = 0;;) {
    const std::uint32_t seen = work.count;
    if (stopping_) return;
    const bool called = fabric_->serve(environment_.lid);
    if (serve_queues() || called) {
      idle = 0;
    } else if (polls_) {
      scheduler.pause(idle);
      idle = std::max(idle, idle + 1);
    } else {
      scheduler.wait(work, seen, hal::Scheduler::forever);
    }
  }
}

bool Nic::serve_queues() {
  const std::scoped_lock lock(mutex_);
  const bool some_are_waiting = environment_.waiting_queues != 0;
  bool rung = false;
  for (Queues* queues : queues_) rung = queues->serve(some_are_waiting) || rung;
  return rung;
}

}  // namespace belfry::sim
