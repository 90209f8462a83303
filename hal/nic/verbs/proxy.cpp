#include "hal/nic/verbs/proxy.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include <belfry/hal/base/error.hpp>

namespace belfry::hal::verbs {
namespace {

using namespace std::chrono_literals;
using Duration = Scheduler::Duration;

constexpr Duration watch_interval = 1s;
/// Longer than a round trip, so that a steady exchange never pays for a wake-up.
constexpr Duration spin_time = 100us;
constexpr Duration longest_poll_interval = 1ms;

}  // namespace

Proxy::Proxy(Shared& shared, std::deque<Link>& links, ProxyWaker& waker, ErrorSink report)
    : shared_(&shared), links_(&links), waker_(&waker), report_(std::move(report)) {}

void Proxy::start() {
  task_ = scheduler().spawn("belfry-proxy", {.scheduler = current_task().scheduler}, [this] {
    try {
      run();
    } catch (const std::exception& error) {
      report_(error.what());
    }
  });
}

void Proxy::stop() {
  stopping_ = true;
  waker_->wake();
  task_.reset();
}

std::unique_lock<std::mutex> Proxy::lock() {
  ++waiting_for_lock_;
  std::unique_lock held(mutex_);
  --waiting_for_lock_;
  return held;
}

void Proxy::add(std::deque<Ring>& rings, bool polled) {
  if (!polled) return;
  const auto held = lock();
  for (Ring& ring : rings) polled_.push_back(&ring);
  waker_->wake();
}

void Proxy::remove(std::deque<Ring>& rings) {
  const auto held = lock();
  take_doorbells();  // So that the waker lists none of them.
  for (Ring& ring : rings) {
    if (ring.has_pieces()) {
      for (Link& link : *links_) link.forget(ring);
    }
  }
  const std::uint32_t first = rings.empty() ? 0 : rings.front().pair().qpn;
  const auto is_leaving = [&](const Ring* ring) { return ring->pair().qpn - first < rings.size(); };
  std::erase_if(polled_, is_leaving);
  std::erase_if(busy_, is_leaving);
  waker_->wake();
}

void Proxy::run() {
  Scheduler& tasks = scheduler();
  Duration last_work = tasks.now();
  for (std::uint32_t attempt = 0; !stopping_;) {
    // A mutex is not fair, and this task would take it back at once.
    for (std::uint32_t i = 0; waiting_for_lock_ != 0; ++i) tasks.pause(i);
    std::unique_lock held(mutex_);
    const Duration now = tasks.now();
    const bool worked = step(now);
    const Duration idle = now - last_work;
    Duration limit = next_watch_ - now;
    if (!polled_.empty()) limit = std::min({limit, idle / 4, longest_poll_interval});
    const std::string cause = reported_ ? "" : shared_->cause;
    held.unlock();

    if (!cause.empty()) {
      report_(cause);
      reported_ = true;
    } else if (worked) {
      last_work = now;
      attempt = 0;
    } else if (idle < spin_time) {
      tasks.pause(attempt++);
    } else if (!waker_->arm()) {
      waker_->sleep(limit);
    }
  }
}

bool Proxy::step(Duration now) {
  bool worked = take_completions();
  worked = take_doorbells() || worked;
  if (now >= next_watch_) {
    next_watch_ = now + watch_interval;
    for (Link& link : *links_) link.watch();
    worked = true;
  }
  // Replies go first, and each ring in turn is first to the room that they leave.
  if (worked) {
    for (Link& link : *links_) link.answer();
    if (!busy_.empty()) std::rotate(busy_.begin(), busy_.begin() + 1, busy_.end());
  }
  for (Ring* ring : busy_) worked = ring->advance() || worked;
  if (worked) {
    for (Link& link : *links_) link.flush();
  }

  // The cause goes out before any CQE from which a poster could report a mere consequence.
  if (!reported_ && !shared_->cause.empty()) return true;
  std::erase_if(busy_, [](Ring* ring) {
    ring->complete();
    ring->busy = !ring->is_idle();
    return !ring->busy;
  });
  return worked;
}

bool Proxy::take_completions() {
  std::array<ibv_wc, 64> completions;
  const int count = ibv_poll_cq(&waker_->completions(), completions.size(), completions.data());
  if (count < 0) throw Error("the RDMA device's completion queue has failed; see dmesg");
  for (const ibv_wc& completion : std::span(completions).first(count)) {
    (*links_)[Link::pe_of(completion)].take(completion);
  }
  return count != 0;
}

bool Proxy::take_doorbells() {
  bool rung = false;
  const auto take = [&](Ring& ring) {
    rung = true;
    ring.take_doorbell();
    if (!std::exchange(ring.busy, true)) busy_.push_back(&ring);
  };
  waker_->collect([&](ProxyWaker::DoorbellSource& source) { take(static_cast<Ring&>(source)); });
  for (Ring* ring : polled_) {
    if (ring->has_new_doorbell()) take(*ring);
  }
  return rung;
}

}  // namespace belfry::hal::verbs
