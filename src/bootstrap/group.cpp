// Joining a job that no launcher serves. On one host the PEs meet at a hub, whose side is in
// lobby.hpp. On several they form a tree.
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <optional>

#include <belfry/rendezvous.hpp>
#include <belfry/settings.hpp>

#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/gather.hpp"
#include "src/bootstrap/hub_client.hpp"
#include "src/bootstrap/lobby.hpp"
#include "src/bootstrap/outcome.hpp"
#include "src/bootstrap/protocol.hpp"
#include "src/bootstrap/roll_call.hpp"
#include "src/bootstrap/tree.hpp"
#include "src/bootstrap/unique_id.hpp"

namespace belfry {
namespace launch {
namespace {

using std::chrono::milliseconds;

class Grouped final : public HubClient {
 public:
  Grouped(const Invitation& invitation, const Settings& settings, Abort abort)
      : HubClient({invitation.rank, invitation.size}), abort_(abort) {
    Descriptor listener = connect_to_hub(UidSocket(invitation.id, UidSocket::Use::hub));
    const Placement claim = placement();
    // If the hub has gone, the watcher says so.
    ask_to_join(control_.get(), std::as_bytes(std::span(&claim, 1)));

    const bool is_hub = static_cast<bool>(listener);
    if (is_hub) {
      hub_ = spawn("belfry-hub", [this, limit = settings.join_timeout,
                                  socket = std::make_shared<Descriptor>(std::move(listener))] {
        serve_group(std::move(*socket), placement().size, limit);
      });
    }
    watcher_ = spawn("belfry-group", [this] { watch(); });
    await_welcome(settings.timeout);
    const std::vector<char> hubs = gather(*this, static_cast<char>(is_hub));
    hub_rank_ = static_cast<int>(std::ranges::find(hubs, 1) - hubs.begin());
  }

  ~Grouped() override {
    // Its tasks end only when it leaves. Until then the hub takes a hang-up for this PE's death.
    if (!is_forked_copy()) hang_up();
    std::ignore = hub_.release();
    std::ignore = watcher_.release();
  }

  void end_job(int status, std::string_view cause) override {
    flush_if_orderly(cause);
    if (is_forked_copy()) end_process(status, [&] { print_cause(cause); });
    if (has_left()) end_here(status, cause, nullptr);
    send_end(control_.get(), status, cause);
    await_end(status, cause);
  }

 private:
  void lose_session(int /*error*/) override {
    await_end(failure_status, fmt::format("PE {} lost its socket to the job", placement().rank));
  }

  void part() override {
    send_leave(control_.get());
    hang_up();
  }

  static std::unique_ptr<hal::TaskHandle> spawn(const char* name, std::function<void()> body) {
    return hal::scheduler().spawn(name, {.scheduler = &hal::scheduler()}, std::move(body));
  }

  /// Connects to the hub. Gives the listening socket if this PE is to be it.
  Descriptor connect_to_hub(const UidSocket& socket) {
    const auto due = hal::scheduler().now() + patience;
    for (;;) {
      Descriptor listener = socket.listen();
      control_ = socket.connect();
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
    if (has_left()) return;
    const int hub = hub_rank_;
    if (hub < 0) {
      end_here(failure_status,
               fmt::format("PE {}: the job ended before all its PEs had joined", placement().rank),
               abort_);
    }
    // One survivor speaks for all.
    const bool speaks = placement().rank == (hub == 0 ? 1 : 0);
    end_here(failure_status, speaks ? exited_unfinalized(hub) : "", abort_);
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

  Abort abort_;
  Descriptor control_;
  std::atomic<int> hub_rank_{-1};  ///< Until all have joined.
  std::unique_ptr<hal::TaskHandle> hub_;
  std::unique_ptr<hal::TaskHandle> watcher_;
};

}  // namespace
}  // namespace launch

std::unique_ptr<Bootstrap> join_group(const Invitation& invitation, const Settings& settings) {
  launch::validate(invitation);
  const auto addresses = launch::host_addresses(settings.bootstrap_interface);
  std::optional<launch::RollCall> roll(std::in_place, invitation, addresses, settings);
  if (roll->spans_hosts()) {
    return launch::join_tree(
        {invitation.rank, invitation.size},
        [&](const launch::Card& mine) { return roll->exchange(mine); }, addresses, settings,
        nullptr);
  }
  roll.reset();  // A hub needs as many descriptors.
  return std::make_unique<launch::Grouped>(invitation, settings, nullptr);
}

// The rendezvous only passes an ID round. The group, or the tree, then names one first cause,
// notices a dead PE under any launcher, and never needs the program's MPI from another thread or
// after its end.
std::unique_ptr<Bootstrap> join_group(const Rendezvous& rendezvous, const Settings& settings) {
  const std::vector<launch::Introduction> all = launch::introduce(rendezvous);
  if (std::ranges::count(all, all[0].host, &launch::Introduction::host) != rendezvous.size) {
    return launch::join_tree(rendezvous, launch::host_addresses(settings.bootstrap_interface),
                             settings);
  }
  return std::make_unique<launch::Grouped>(Invitation{all[0].id, rendezvous.rank, rendezvous.size},
                                           settings, rendezvous.abort);
}

}  // namespace belfry
