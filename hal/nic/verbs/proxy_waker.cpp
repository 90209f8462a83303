#include "hal/nic/verbs/proxy_waker.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>

#include <belfry/hal/gpu/executor.hpp>

namespace belfry::hal::verbs {

using namespace std::chrono_literals;

void ProxyWaker::DoorbellSource::rung() {
  // Between these steps the ring looks listed to other posters, but is not.
  const executor::NoPreemption in_one_go;
  if (listed_.exchange(true)) return;
  next_ = waker_->rung_.load();
  while (!waker_->rung_.compare_exchange_weak(next_, this)) {
  }
  // sleep() sets the flag and then looks at the list, so one of the two sees the other.
  if (waker_->sleeping_.load() && waker_->sleeping_.exchange(false)) waker_->wake();
}

ProxyWaker::ProxyWaker(const rdma::Port& port, int entries)
    : channel_(rdma::own(ibv_create_comp_channel(port.context()), "create a completion channel")),
      completions_(rdma::own(ibv_create_cq(port.context(), entries, nullptr, channel_.get(), 0),
                             "create a completion queue")),
      event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (event_ < 0) rdma::fail("create an eventfd", errno);
}

ProxyWaker::~ProxyWaker() { close(event_); }

bool ProxyWaker::arm() {
  if (armed_) return false;
  rdma::check(ibv_req_notify_cq(completions_.get(), 0), "ask for completion events");
  armed_ = true;
  return true;
}

// The scheduler cannot wait for a descriptor, and a real device is never part of a seeded run.
void ProxyWaker::sleep(Scheduler::Duration limit) {
  std::array<pollfd, 2> sources{{{event_, POLLIN, 0}, {channel_->fd, POLLIN, 0}}};
  const timespec timeout{limit / 1s, (limit % 1s).count()};
  sleeping_ = true;
  if (rung_.load() == nullptr) ppoll(sources.data(), sources.size(), &timeout, nullptr);
  sleeping_ = false;

  if (sources[0].revents != 0) {
    eventfd_t count = 0;
    eventfd_read(event_, &count);
  }
  if (sources[1].revents != 0) {
    ibv_cq* queue = nullptr;
    void* context = nullptr;
    rdma::check(ibv_get_cq_event(channel_.get(), &queue, &context), "read a completion event");
    ibv_ack_cq_events(queue, 1);
    armed_ = false;
  }
}

void ProxyWaker::wake() const { eventfd_write(event_, 1); }

}  // namespace belfry::hal::verbs
