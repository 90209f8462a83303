#include "src/bootstrap/lobby.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/epoll.h>

#include <list>

#include "hal/base/scheduler.hpp"
#include "hal/base/text.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/hub.hpp"
#include "src/bootstrap/unique_id.hpp"

namespace belfry::launch {
namespace {

class Lobby {
 public:
  Lobby(Descriptor listener, int size, std::chrono::milliseconds limit)
      : listener_(std::move(listener)), size_(size), limit_(limit) {}

  void serve() {
    try {
      news_ = Descriptor(checked(epoll_create1(EPOLL_CLOEXEC), "wait for the other PEs"));
      hub_.emplace(size_, news_.get());
      watch(EPOLL_CTL_ADD, listener_);
      while (!hub_->outcome() && !hub_->all_have_left()) {
        if (hub_->serve(time_left())) take_news();
      }
      if (hub_->outcome()) end(*hub_->outcome());
    } catch (const std::exception& error) {
      end({failure_status, error.what()});
    }
  }

 private:
  void watch(int operation, const Descriptor& socket) {
    epoll_event event{EPOLLIN, {}};
    checked(epoll_ctl(news_.get(), operation, socket.get(), &event), "wait for the other PEs");
  }

  [[nodiscard]] bool has_caller() const {
    pollfd socket{listener_.get(), POLLIN, 0};
    return poll(&socket, 1, 0) > 0;
  }

  /// Throws once the time to join has run out.
  [[nodiscard]] Hub::Duration time_left() const {
    if (!listener_ || limit_.count() == 0) return hal::Scheduler::forever;
    const Hub::Duration left = opened_ + limit_ - hal::scheduler().now();
    if (left.count() > 0) return left;
    int missing = 0;
    while (hub_->has_joined(missing)) ++missing;
    throw Error(fmt::format(
        "only {} of {} PEs joined within {}, and PE {} is missing; give each the same unique ID, "
        "or raise BELFRY_JOIN_TIMEOUT",
        joined_, size_, text::show_duration(limit_), missing));
  }

  void take_news() {
    if (Descriptor caller = has_caller() ? UidSocket::accept(listener_) : Descriptor{}) {
      watch(EPOLL_CTL_ADD, callers_.emplace_back(std::move(caller)));
    }
    for (Descriptor& control : callers_) {
      std::optional<Notice> notice = receive_notice(control.get());
      if (!notice) continue;
      watch(EPOLL_CTL_DEL, control);
      if (notice->kind == NoticeKind::join) admit(control, std::move(notice->session));
      control = {};
    }
    callers_.remove_if([](const Descriptor& control) { return !control; });
  }

  /// Takes `control` unless it throws, so that a PE that is refused is still told to end.
  void admit(Descriptor& control, Descriptor session) {
    Placement claim;
    if (!receive_all(session.get(), std::as_writable_bytes(std::span(&claim, 1)))) return;
    if (claim.size != size_) {
      throw Error(fmt::format("PE {} says that the job has {} PEs, but another says {}", claim.rank,
                              claim.size, size_));
    }
    if (hub_->has_joined(claim.rank)) {
      throw Error(fmt::format(
          "two processes joined as PE {}; give each its own rank, and each job its own unique ID",
          claim.rank));
    }
    hub_->admit(claim.rank, std::move(control), std::move(session));
    if (++joined_ < size_) return;
    watch(EPOLL_CTL_DEL, listener_);
    listener_ = {};
  }

  // The cause is shown before any PE exits, since a launcher may then kill this one. Each PE is
  // sent the job's status. One that only saw the hub go would report that as a second cause.
  void end(const Outcome& outcome) {
    const int status = outcome.status;
    print_cause(outcome.cause);
    if (hub_) hub_->dismiss(status);
    for (const Descriptor& control : callers_) send_end(control.get(), status, {});
    // Running out of descriptors may be the very cause.
    hub_.reset();
    callers_.clear();
    while (has_caller()) send_end(UidSocket::accept(listener_).get(), status, {});
  }

  Descriptor listener_;  ///< Closed once every PE has joined.
  int size_;
  int joined_ = 0;
  std::chrono::milliseconds limit_;
  Hub::Duration opened_ = hal::scheduler().now();
  /// Readable when the listener or a caller is.
  Descriptor news_;
  /// The control sockets of processes whose join notices have yet to come.
  std::list<Descriptor> callers_;
  std::optional<Hub> hub_;
};

}  // namespace

void serve_group(Descriptor listener, int size, std::chrono::milliseconds limit) {
  Lobby(std::move(listener), size, limit).serve();
}

}  // namespace belfry::launch
