#include "sim/model/explorer.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

namespace belfry::sim {
namespace {

constexpr std::size_t widest_window = 16;
/// Long enough for a later write to reach another process, and for that process to look.
constexpr Explorer::Duration longest_detour = std::chrono::microseconds{500};
constexpr unsigned steps_in_wqe = 4;
/// A message is cut only between aligned words, which a NIC is assumed not to tear.
constexpr std::uint64_t word_bytes = 8;

}  // namespace

Explorer::Explorer(Environment& nic)
    : nic_(&nic),
      random_(nic.options.seed.value_or(nic.delay_seed), nic.lid),
      injector_(nic),
      longest_burst_(random_.among({1U, 4U, 32U})),
      window_(nic.adaptive_routing ? widest_window
                                   : random_.among<std::size_t>({2, 4, widest_window})),
      fetch_weight_(random_.among({1U, 4U, 16U})),
      transmit_weight_(random_.among({1U, 4U})),
      complete_weight_(random_.among({1U, 4U, 16U})) {}

void Explorer::attend(Requester& requester) {
  const hal::executor::NoPreemption holding_a_lock;
  {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::count(queues_, &requester, &Queue::requester) == 0) {
      queues_.push_back({&requester});
    }
  }
  hal::scheduler().notify(nic_->port->state().work);
}

void Explorer::forget(const Requester& requester) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(queues_, [&](const Queue& queue) {
    if (queue.requester == &requester) backlog_ -= queue.backlog;
    return queue.requester == &requester;
  });
}

Explorer::Duration Explorer::run() {
  const std::scoped_lock lock(mutex_);
  now_ = hal::scheduler().now();
  next_due_ = hal::Scheduler::forever;
  // A turn of a kernel whose lanes all poll is long, so a busy NIC gets more done in each of its
  // own.
  for (unsigned steps =
           random_.below(longest_burst_) + 1 + random_.below(steps_in_wqe * backlog_ + 1);
       steps > 0; --steps) {
    if (nic_->frozen) return hal::Scheduler::forever;
    if (!step_any()) return next_due_ == hal::Scheduler::forever ? next_due_ : next_due_ - now_;
  }
  return queues_.empty() ? hal::Scheduler::forever : Duration{};
}

bool Explorer::step_any() {
  // Those from `untried` on are blocked.
  for (auto untried = static_cast<unsigned>(queues_.size()); untried > 0; --untried) {
    const unsigned chosen = random_.below(untried);
    Queue& queue = queues_[chosen];
    Outcome outcome = Outcome::drained;
    queue.requester->drive([&](Sender& sender) {
      outcome = step(queue, sender);
      if (outcome != Outcome::stepped) sender.flush_completions();
    });
    if (outcome == Outcome::stepped) return true;
    if (outcome == Outcome::drained) {
      queues_.erase(queues_.begin() + chosen);
    } else if (chosen != untried - 1) {
      std::swap(queue, queues_[untried - 1]);
    }
  }
  return false;
}

Explorer::Outcome Explorer::step(Queue& queue, Sender& sender) {
  // A handful of WQEs still go a step at a time.
  const auto backlog = static_cast<unsigned>(
      sender.is_halted() ? 0 : sender.backlog() / widest_window * widest_window);
  backlog_ += backlog - std::exchange(queue.backlog, backlog);
  if (sender.in_flight() == 0 && !sender.can_fetch()) return Outcome::drained;
  if (queue.waiting && sender.flight(*queue.waiting).finished) queue.waiting.reset();
  if (queue.waiting && transmit(queue, sender, *queue.waiting)) return Outcome::stepped;

  const auto is_sendable = [&](std::size_t i) {
    return sender.may_transmit(i) && has_come(queue.plans[i].due);
  };
  std::size_t oldest = queue.waiting ? sender.in_flight() : 0;
  while (oldest < sender.in_flight() && !is_sendable(oldest)) ++oldest;
  const bool fetches = sender.can_fetch() && sender.in_flight() < window_ && !nic_->stalled &&
                       has_come(injector_.before_fetch(now_));
  const unsigned to_fetch = fetches ? fetch_weight_ : 0;
  const unsigned to_complete = sender.can_complete() ? complete_weight_ : 0;
  const unsigned total =
      to_fetch + to_complete + (oldest < sender.in_flight() ? transmit_weight_ : 0);
  if (total == 0) return Outcome::blocked;

  const unsigned choice = random_.below(total);
  if (choice < to_fetch) {
    fetch(queue, sender);
  } else if (choice < to_fetch + to_complete) {
    sender.complete();
    queue.plans.pop_front();
    queue.waiting =
        queue.waiting.value_or(0) == 0 ? std::nullopt : std::optional(*queue.waiting - 1);
  } else {
    std::array<std::size_t, widest_window> sendable{oldest};
    unsigned count = 1;
    for (std::size_t i = oldest + 1; i < sender.in_flight(); ++i) {
      if (is_sendable(i)) sendable.at(count++) = i;
    }
    transmit(queue, sender, sendable.at(random_.below(count)));
  }
  return Outcome::stepped;
}

void Explorer::fetch(Queue& queue, Sender& sender) {
  const Injector::Effect effect = injector_.fetch();
  sender.fetch(effect.syndrome);
  if (sender.is_halted()) return;
  const Flight& flight = sender.flight(sender.in_flight() - 1);
  const bool detours =
      nic_->adaptive_routing && flight.wqe.verb == hal::Verb::write && random_.below(4) == 0;
  const auto longest =
      static_cast<std::uint64_t>((detours ? longest_detour : effect.longest_delay).count());
  const Duration delay(longest == 0 ? 0 : random_.next() % longest);
  queue.plans.push_back({now_ + delay, flight.finished ? std::vector<Range>{} : cut(flight.wqe)});
}

bool Explorer::transmit(Queue& queue, Sender& sender, std::size_t index) {
  std::vector<Range>& ranges = queue.plans[index].ranges;
  Range& range = ranges.back();
  const std::optional<std::uint32_t> sent = sender.transmit(index, range.offset, range.bytes);
  queue.waiting = sent ? std::nullopt : std::optional(index);
  if (!sent) return false;
  range = {range.offset + *sent, range.bytes - *sent};
  // The last one stays, since an empty message that was refused may have to be sent again.
  if (range.bytes == 0 && ranges.size() > 1) ranges.pop_back();
  return true;
}

std::vector<Explorer::Range> Explorer::cut(const hal::Wqe& wqe) {
  constexpr unsigned most_cuts = 3;
  const auto bytes = static_cast<std::uint32_t>(wqe.bytes());
  std::vector<std::uint64_t> borders{0, bytes};
  const bool divisible =
      (wqe.verb == hal::Verb::write && !wqe.immediate) || wqe.verb == hal::Verb::read;
  if (divisible && bytes > word_bytes && nic_->options.seed) {
    for (unsigned cuts = random_.below(most_cuts + 1); cuts > 0; --cuts) {
      const std::uint64_t offset = random_.below(bytes);
      const std::uint64_t past_word = (wqe.remote_address + offset) % word_bytes;
      if (offset > past_word) borders.push_back(offset - past_word);
    }
  }
  std::ranges::sort(borders);
  std::vector<Range> ranges;
  for (std::size_t i = 1; i < borders.size(); ++i) {
    const auto length = static_cast<std::uint32_t>(borders[i] - borders[i - 1]);
    if (length != 0 || bytes == 0) ranges.push_back({borders[i - 1], length});
  }
  random_.shuffle(std::span(ranges));
  return ranges;
}

bool Explorer::has_come(Duration time) {
  if (time <= now_) return true;
  next_due_ = std::min(next_due_, time);
  return false;
}

}  // namespace belfry::sim
