// The PE's side of a job that meets by a unique ID. group_hub.hpp has the other side.
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>

#include <belfry/rendezvous.hpp>
#include <belfry/settings.hpp>

#include "src/launch/bootstrap.hpp"
#include "src/launch/ending.hpp"
#include "src/launch/gather.hpp"
#include "src/launch/group_hub.hpp"
#include "src/launch/protocol.hpp"
#include "src/launch/tree.hpp"
#include "src/launch/unique_id.hpp"

namespace belfry {
namespace launch {
namespace {

using std::chrono::milliseconds;

class Grouped final : public Bootstrap {
 public:
  Grouped(const Invitation& invitation, const Settings& settings, Abort abort)
      : placement_{invitation.rank, invitation.size}, abort_(abort) {
    buffer_stdout_by_line();
    Descriptor listener = knock(Door(invitation.id));
    auto [ours, theirs] = socket_pair(SOCK_STREAM);
    session_ = std::move(ours);
    send_all(session_.get(), std::as_bytes(std::span(&placement_, 1)));
    send_join(control_.get(), theirs.get());  // If the hub has gone, the watcher says so.
    theirs = {};

    const bool is_hub = static_cast<bool>(listener);
    if (is_hub) {
      hub_ = spawn("belfry-hub", [this, limit = settings.join_timeout,
                                  socket = std::make_shared<Descriptor>(std::move(listener))] {
        serve_group(std::move(*socket), placement_.size, limit);
      });
    }
    watcher_ = spawn("belfry-group", [this] { watch(); });
    const std::vector<char> hubs = gather(*this, static_cast<char>(is_hub));
    hub_rank_ = static_cast<int>(std::ranges::find(hubs, 1) - hubs.begin());
    alarm_ = time_limit(*this, settings.timeout);
  }

  ~Grouped() override {
    // Its tasks end only when it leaves. Until then the hub takes a hang-up for this PE's death.
    if (!is_forked_copy()) hang_up();
    std::ignore = hub_.release();
    std::ignore = watcher_.release();
  }

  [[nodiscard]] Placement placement() const override { return placement_; }

  std::vector<std::byte> allgather(std::span<const std::byte> mine) override {
    if (is_forked_copy()) throw forked_copy_error(placement_.rank);
    const std::scoped_lock lock(session_mutex_);
    if (left_) throw Error(fmt::format("PE {} has already left its job", placement_.rank));
    const GatherSize size = mine.size();
    std::vector<std::byte> all(mine.size() * placement_.size + 1);
    if (!send_all(session_.get(), std::as_bytes(std::span(&size, 1))) ||
        !send_all(session_.get(), mine) || !receive_all(session_.get(), all)) {
      await_end(failure_status, fmt::format("PE {} lost its socket to the job", placement_.rank));
    }
    all.pop_back();
    return all;
  }

  void end_job(int status, std::string_view cause) override {
    flush_if_orderly(cause);
    if (is_forked_copy()) end_process(status, [&] { print_cause(cause); });
    if (left_) end_here(status, cause, nullptr);
    send_end(control_.get(), status, cause);
    await_end(status, cause);
  }

  void leave() override {
    if (is_forked_copy()) return;
    const std::scoped_lock lock(session_mutex_);
    if (left_) return;
    alarm_.reset();
    left_ = true;
    send_leave(control_.get());
    hang_up();
  }

 private:
  static std::unique_ptr<hal::TaskHandle> spawn(const char* name, std::function<void()> body) {
    return hal::scheduler().spawn(name, {.scheduler = &hal::scheduler()}, std::move(body));
  }

  [[nodiscard]] bool is_forked_copy() const { return getpid() != process_; }

  /// Connects to the hub. Gives the listening socket if this PE is to be it.
  Descriptor knock(const Door& door) {
    const auto due = hal::scheduler().now() + patience;
    for (;;) {
      Descriptor listener = door.listen();
      control_ = door.connect();
      if (control_) return listener;
      // The holder of the name is about to listen, or has just stopped.
      if (hal::scheduler().now() > due) {
        throw Error("the unique ID's socket is taken but does not answer; make a new ID");
      }
      sleep_for(milliseconds{1});
    }
  }

  /// Ends this process when the job ends, whatever its other tasks are waiting for.
  void watch() {
    std::optional<Notice> notice;
    while (!notice) {
      pollfd control{control_.get(), POLLIN, 0};
      poll(&control, 1, -1);
      notice = receive_notice(control_.get());
      // A hub that closes with notices unread causes one error, ahead of its own last notice.
      if (notice && notice->kind == NoticeKind::closed) notice = receive_notice(control_.get());
    }
    if (notice->kind == NoticeKind::end) {
      hub_.reset();  // If the hub is here, it must first tell the others.
      end_here(notice->status, {}, abort_);
    }
    if (left_) return;
    const int hub = hub_rank_;
    if (hub < 0) {
      end_here(failure_status,
               fmt::format("PE {}: the job ended before all its PEs had joined", placement_.rank),
               abort_);
    }
    // One survivor speaks for all.
    const bool speaks = placement_.rank == (hub == 0 ? 1 : 0);
    end_here(failure_status,
             speaks ? fmt::format("PE {} exited or was killed before it finalized", hub) : "",
             abort_);
  }

  /// The watcher ends the process, unless the hub is stopped and says nothing.
  [[noreturn]] void await_end(int status, std::string_view cause) const {
    sleep_for(patience);
    end_here(status, cause, abort_);
  }

  /// The hub's process stays until every PE has left.
  void hang_up() {
    shutdown(control_.get(), SHUT_WR);
    watcher_.reset();
    hub_.reset();
  }

  Placement placement_;
  Abort abort_;
  pid_t process_ = getpid();
  Descriptor control_;
  std::mutex session_mutex_;
  Descriptor session_;
  std::atomic<int> hub_rank_{-1};  ///< Until all have joined.
  std::atomic<bool> left_{false};
  std::unique_ptr<hal::TaskHandle> hub_;
  std::unique_ptr<hal::TaskHandle> watcher_;
  std::unique_ptr<Alarm> alarm_;
};

/// What each PE of a rendezvous tells the others. PE 0's ID becomes the job's.
struct Introduction {
  Host host;
  UniqueId id;
};

}  // namespace
}  // namespace launch

std::unique_ptr<Bootstrap> join_group(const Invitation& invitation, const Settings& settings) {
  launch::validate(invitation);
  return std::make_unique<launch::Grouped>(invitation, settings, nullptr);
}

// The rendezvous only passes an ID round. The group, or the tree, then names one first cause,
// notices a dead PE under any launcher, and never needs the program's MPI from another thread or
// after its end.
std::unique_ptr<Bootstrap> join_group(const Rendezvous& rendezvous, const Settings& settings) {
  using launch::Introduction;
  const Introduction mine{launch::Host::current(), make_unique_id()};
  launch::validate({mine.id, rendezvous.rank, rendezvous.size});
  if (rendezvous.allgather == nullptr) throw Error("a Rendezvous needs an allgather function");
  std::vector<Introduction> all(rendezvous.size);
  if (!rendezvous.allgather(rendezvous.state, &mine, all.data(), sizeof mine)) {
    throw Error(fmt::format("PE {}: the rendezvous's allgather failed", rendezvous.rank));
  }
  if (std::ranges::count(all, mine.host, &Introduction::host) != rendezvous.size) {
    return launch::join_tree(rendezvous, launch::host_addresses(), settings);
  }
  return std::make_unique<launch::Grouped>(Invitation{all[0].id, rendezvous.rank, rendezvous.size},
                                           settings, rendezvous.abort);
}

}  // namespace belfry
