#include "src/bootstrap/hub.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {
namespace {

using namespace std::chrono_literals;

/// How long a wrapper may take to pass on the status of a PE that has died under it.
constexpr auto wrapper_patience = 1s;
/// How long a PE may take to exit once its sockets have closed, as a GPU driver lets go slowly.
constexpr auto exit_patience = 10s;
constexpr std::size_t read_size = 256 << 10;

constexpr std::uint32_t interrupt_tag = UINT32_MAX;
constexpr std::uint32_t control_tag(int rank) { return 2 * rank; }
constexpr std::uint32_t session_tag(int rank) { return 2 * rank + 1; }

Outcome went_without_leaving(int rank) {
  return {failure_status,
          fmt::format("PE {} exited without finalizing; every PE must finalize before it exits, or "
                      "end the job with a global exit",
                      rank)};
}

Outcome garbled(int rank) {
  return {failure_status,
          fmt::format("PE {} sent a message that this launcher does not understand; rebuild the "
                      "program with this version of Belfry",
                      rank)};
}

bool peer_has_closed(const Descriptor& socket) {
  pollfd state{socket.get(), POLLRDHUP, 0};
  return !socket || poll(&state, 1, 0) > 0;
}

pid_t creator_of(const Descriptor& socket) {
  ucred creator{};
  socklen_t size = sizeof creator;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &creator, &size);
  return creator.pid;
}

}  // namespace

Hub::Hub(int pes, int interrupt)
    : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "watch the PEs")),
      pes_(pes),
      running_(pes),
      scratch_(read_size) {
  watch(EPOLL_CTL_ADD, interrupt, EPOLLIN, interrupt_tag);
}

Descriptor Hub::connect(int rank) {
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  watch(EPOLL_CTL_ADD, ours.get(), EPOLLIN, control_tag(rank));
  pes_[rank].control = std::move(ours);
  return std::move(theirs);
}

void Hub::admit(int rank, Descriptor control, Descriptor session) {
  watch(EPOLL_CTL_ADD, control.get(), EPOLLIN, control_tag(rank));
  pes_[rank].control = std::move(control);
  join(rank, std::move(session));
}

bool Hub::all_have_left() const {
  return std::ranges::all_of(pes_, [](const Pe& pe) { return pe.leaves != 0; });
}

bool Hub::serve(Duration limit) {
  if (vanished_) limit = std::min(limit, vanished_->patience_ends - hal::scheduler().now());
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
      std::clamp<Duration>(limit, Duration::zero(), 1h));
  std::array<epoll_event, 64> events{};
  const int ready =
      epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(wait.count()));
  if (ready < 0 && errno != EINTR) checked(ready, "watch the PEs");

  bool interrupted = false;
  for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
    const std::uint32_t tag = event.data.u32;
    const int rank = static_cast<int>(tag / 2);
    if (tag == interrupt_tag) {
      interrupted = true;
    } else if (tag == control_tag(rank)) {
      read_notices(rank);
    } else {
      if ((event.events & EPOLLOUT) != 0) write_answer(rank);
      if (event.events != EPOLLOUT) read_request(rank);
    }
  }
  if (vanished_ && hal::scheduler().now() >= vanished_->patience_ends) {
    fail(vanished_->rank, went_without_leaving(vanished_->rank));
  }
  return interrupted;
}

void Hub::exited(int rank, int wait_status) {
  read_notices(rank);
  Pe& pe = pes_[rank];
  pe.exited = true;
  if (wait_status != 0) fail(rank, failed_exit(rank, wait_status));
  if (pe.joined()) fail(rank, went_without_leaving(rank));
  if (!waiters_.empty()) check_awaited(rank, waiters_.front());
  if (--running_ == 0 && !outcome_) outcome_.emplace();
}

std::string Hub::describe_running() const {
  std::vector<int> running;
  std::vector<int> awaited;
  for (int rank = 0; std::cmp_less(rank, pes_.size()); ++rank) {
    if (!pes_[rank].exited) running.push_back(rank);
    if (!pes_[rank].waiting) awaited.push_back(rank);
  }
  std::string text =
      fmt::format("{} {} still running", describe_pes(running), running.size() == 1 ? "is" : "are");
  if (!waiters_.empty()) text += fmt::format(", and the others wait for {}", describe_pes(awaited));
  return text;
}

// The control sockets stay open: a PE is killed outright when its own closes.
void Hub::hang_up() {
  for (Pe& pe : pes_) drop(pe.session);
}

void Hub::dismiss(int status) const {
  for (const Pe& pe : pes_) {
    if (pe.control) send_end(pe.control.get(), status, {});
  }
}

void Hub::watch(int operation, int descriptor, std::uint32_t events, std::uint32_t tag) {
  epoll_event event{events, {.u32 = tag}};
  checked(epoll_ctl(epoll_.get(), operation, descriptor, &event), "watch a PE");
}

// Closing would not be enough while a PE that has yet to exec holds a copy.
void Hub::drop(Descriptor& socket) {
  if (socket) watch(EPOLL_CTL_DEL, socket.get(), 0, 0);
  socket = {};
}

void Hub::read_notices(int rank) {
  Pe& pe = pes_[rank];
  while (pe.control) {
    std::optional<Notice> notice = receive_notice(pe.control.get());
    if (!notice) return;
    switch (notice->kind) {
      case NoticeKind::join: join(rank, std::move(notice->session)); break;
      case NoticeKind::leave:
        pe.leaves = pe.joins;
        drop(pe.session);
        if (!waiters_.empty()) check_awaited(rank, waiters_.front());
        break;
      case NoticeKind::end: fail(rank, {notice->status, std::move(notice->cause)}); break;
      case NoticeKind::garbled: fail(rank, garbled(rank)); break;
      case NoticeKind::closed: drop(pe.control); break;
    }
  }
}

void Hub::join(int rank, Descriptor session) {
  Pe& pe = pes_[rank];
  if (pe.joined()) {
    fail(rank, peer_has_closed(pe.session)
                   ? went_without_leaving(rank)
                   : Outcome{failure_status,
                             fmt::format("PE {} joined the job twice; start one program at a time "
                                         "for each PE, and finalize before initializing again",
                                         rank)});
    return;
  }
  ++pe.joins;
  pe.session = std::move(session);
  pe.socket_full = false;
  watch(EPOLL_CTL_ADD, pe.session.get(), EPOLLIN, session_tag(rank));
  answer(rank, std::make_shared<Bytes>(1));
}

void Hub::read_request(int rank) {
  Pe& pe = pes_[rank];
  if (!pe.session) return;
  const ssize_t received = recv(pe.session.get(), scratch_.data(), scratch_.size(), MSG_DONTWAIT);
  if (received < 0 && errno == EAGAIN) return;
  if (received <= 0) {
    session_closed(rank);
    return;
  }
  pe.request.insert(pe.request.end(), scratch_.begin(), scratch_.begin() + received);

  GatherSize size = 0;
  if (pe.request.size() < sizeof size) return;
  std::memcpy(&size, pe.request.data(), sizeof size);
  if (size > gather_limit / pes_.size()) {
    fail(rank, {failure_status,
                fmt::format("PE {} gave {} bytes to an exchange that holds {} for all {} PEs", rank,
                            size, gather_limit, pes_.size())});
  } else if (pe.request.size() > sizeof size + size) {
    fail(rank, garbled(rank));
  } else if (pe.request.size() == sizeof size + size) {
    contribute(rank);
  }
}

void Hub::contribute(int rank) {
  pes_[rank].waiting = true;
  waiters_.push_back(rank);
  const int first = waiters_.front();
  const auto given = [&](int by) {
    return std::span(pes_[by].request).subspan(sizeof(GatherSize));
  };
  if (rank == first) {
    for (int other = 0; std::cmp_less(other, pes_.size()); ++other) check_awaited(other, rank);
  } else {
    check_awaited(first, rank);
  }
  if (given(rank).size() != given(first).size()) {
    const auto [low, high] = std::minmax(rank, first);
    fail(rank, {failure_status,
                fmt::format("PE {} gave {} bytes and PE {} gave {} to the same exchange; all PEs "
                            "must make the same collective calls in the same order",
                            low, given(low).size(), high, given(high).size())});
  }
  if (waiters_.size() < pes_.size() || outcome_ || vanished_) return;

  const auto all = std::make_shared<Bytes>();
  all->reserve(given(first).size() * pes_.size() + 1);
  for (int by = 0; std::cmp_less(by, pes_.size()); ++by) {
    const auto part = given(by);
    all->insert(all->end(), part.begin(), part.end());
    pes_[by].request.clear();
    pes_[by].waiting = false;
  }
  all->emplace_back();
  for (const int waiter : std::exchange(waiters_, {})) answer(waiter, all);
}

void Hub::answer(int rank, std::shared_ptr<const Bytes> bytes) {
  pes_[rank].answer = std::move(bytes);
  pes_[rank].answered = 0;
  write_answer(rank);
}

// A failed send needs no handling here: the socket is then also readable, at its end.
void Hub::write_answer(int rank) {
  Pe& pe = pes_[rank];
  if (!pe.session || !pe.answer) return;
  const auto rest = std::span(*pe.answer).subspan(pe.answered);
  const ssize_t sent =
      send(pe.session.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  pe.answered += std::max<ssize_t>(sent, 0);
  const bool full = pe.answered < pe.answer->size();
  if (!full) pe.answer.reset();
  if (std::exchange(pe.socket_full, full) != full) {
    watch(EPOLL_CTL_MOD, pe.session.get(), full ? EPOLLIN | EPOLLOUT : EPOLLIN, session_tag(rank));
  }
}

void Hub::session_closed(int rank) {
  Pe& pe = pes_[rank];
  const int session = pe.joins;
  const auto grace = creator_of(pe.session) == pe.process ? exit_patience : wrapper_patience;
  drop(pe.session);
  // A notice that explains it was sent first, though on the other socket.
  read_notices(rank);
  if (pe.leaves >= session || vanished_) return;
  if (pe.process == 0) {
    fail(rank, {failure_status, exited_unfinalized(rank)});
  } else {
    vanished_ = {rank, hal::scheduler().now() + grace};
  }
}

/// Fails the job if `rank` can no longer come to the allgather in which `waiter` waits.
void Hub::check_awaited(int rank, int waiter) {
  const Pe& pe = pes_[rank];
  if (pe.leaves >= pes_[waiter].joins) {
    fail(rank, {failure_status,
                fmt::format("PE {} finalized while PE {} waits for it; all PEs must make the same "
                            "collective calls in the same order",
                            rank, waiter)});
  } else if (pe.exited) {
    fail(rank, {failure_status,
                fmt::format("PE {} exited without joining the job{} while PE {} waits for it; "
                            "every PE must initialize if any does",
                            rank, pe.joins == 0 ? "" : " again", waiter)});
  }
}

// Whatever goes wrong on other PEs after one has vanished is a consequence.
void Hub::fail(int rank, Outcome outcome) {
  if (!outcome_ && (!vanished_ || vanished_->rank == rank)) outcome_ = std::move(outcome);
}

}  // namespace belfry::launch
