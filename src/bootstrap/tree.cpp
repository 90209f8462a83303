// The bootstrap of a job that spans hosts. An allgather goes up the tree and comes down again. So
// does a failure: PE 0 shows the first cause that reaches it, and then tells all to end.
//
// Only the watcher task reads the links. It therefore hears of the job's end whatever the PE is
// doing, and a sender never waits for its receiver to make a call.
#include "src/bootstrap/tree.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include <belfry/settings.hpp>

#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {
namespace {

using Bytes = std::vector<std::byte>;

enum class Kind : std::uint32_t { gather, leave, report, end };

struct Header {
  Kind kind;
  int status;
  GatherSize bytes;
};

struct Link {
  Link(int other, Descriptor connection) : rank(other), socket(std::move(connection)) {}

  /// A link that has failed is the watcher's to report.
  void send(Kind kind, std::span<const std::byte> body = {}, int status = 0) {
    const Header header{kind, status, body.size()};
    const std::scoped_lock lock(sending);
    if (send_all(socket.get(), std::as_bytes(std::span(&header, 1)))) send_all(socket.get(), body);
  }

  int rank;
  Descriptor socket;
  std::mutex sending;
  bool watched = true;
  /// The watcher fills the inbox and sets `full`. The next part comes only once this is answered.
  Bytes inbox;
  std::atomic<bool> full{false};
  std::atomic<bool> has_left{false};
};

class Tree final : public Bootstrap {
 public:
  Tree(Placement placement, TreeLinks links, const Settings& settings, Abort abort)
      : placement_(placement), abort_(abort) {
    buffer_stdout_by_line();
    const std::vector<int> ranks = children_of(placement_.rank, placement_.size);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      children_.emplace_back(ranks[i], std::move(links.children[i]));
    }
    if (links.parent) parent_.emplace(parent_of(placement_.rank), std::move(links.parent));
    watcher_ = hal::scheduler().spawn("belfry-tree", {.scheduler = &hal::scheduler()},
                                      [this] { watch(); });
    timer_ = time_limit(*this, settings.timeout);
  }

  ~Tree() override {
    if (!is_forked_copy()) stop_watching();
    std::ignore = watcher_.release();
  }

  [[nodiscard]] Placement placement() const override { return placement_; }

  Bytes allgather(std::span<const std::byte> mine) override {
    if (is_forked_copy()) throw forked_copy_error(placement_.rank);
    const std::scoped_lock lock(calling_);
    if (left_) throw Error(fmt::format("PE {} has already left its job", placement_.rank));
    Bytes all(mine.begin(), mine.end());
    for (Link& child : children_) {
      if (!await_part(child)) refuse_early_leave(child.rank, placement_.rank);
      const Bytes part = take_part(child);
      const int pes = std::min(child.rank - placement_.rank, placement_.size - child.rank);
      if (part.size() != mine.size() * pes) {
        end_job(failure_status, fmt::format("PE {} and PE {} are making different collective calls",
                                            placement_.rank, child.rank));
      }
      all.insert(all.end(), part.begin(), part.end());
    }
    if (parent_) {
      parent_->send(Kind::gather, all);
      await_part(*parent_);
      all = take_part(*parent_);
    }
    // The last child has the most to pass on.
    for (std::size_t i = children_.size(); i-- > 0;) children_[i].send(Kind::gather, all);
    return all;
  }

  void end_job(int status, std::string_view cause) override {
    flush_if_orderly(cause);
    if (is_forked_copy()) end_process(status, [&] { print_cause(cause); });
    if (left_) end_here(status, cause, nullptr);
    // The caller may be a lane, which must take no lock.
    send_end(own_notices_.first.get(), status, cause);
    sleep_for(patience);
    end_here(status, cause, abort_);
  }

  /// Waits for the PEs below, whose failures must still get through to PE 0.
  void leave() override {
    if (is_forked_copy()) return;
    const std::scoped_lock lock(calling_);
    if (left_) return;
    for (Link& child : children_) {
      if (await_part(child)) refuse_early_leave(placement_.rank, child.rank);
    }
    timer_.reset();
    left_ = true;
    stop_watching();
    if (parent_) parent_->send(Kind::leave);
  }

 private:
  [[nodiscard]] bool is_forked_copy() const { return getpid() != process_; }

  /// False if the other PE has left instead.
  bool await_part(Link& link) {
    hal::wait_until(arrival_, [&] { return link.full || link.has_left; });
    return link.full;
  }

  static Bytes take_part(Link& link) {
    Bytes part = std::move(link.inbox);
    link.full = false;
    return part;
  }

  void refuse_early_leave(int leaver, int waiter) {
    end_job(failure_status,
            fmt::format("PE {} has finalized, but PE {} waits for it in a collective call", leaver,
                        waiter));
  }

  void stop_watching() {
    shutdown(own_notices_.first.get(), SHUT_WR);
    watcher_.reset();
  }

  void watch() {
    std::vector<Link*> links;
    if (parent_) links.push_back(&*parent_);
    for (Link& child : children_) links.push_back(&child);
    std::vector<pollfd> watched;
    for (;;) {
      watched.clear();
      for (const Link* link : links) {
        watched.push_back({link->watched ? link->socket.get() : -1, POLLIN, 0});
      }
      watched.push_back({own_notices_.second.get(), POLLIN, 0});
      poll(watched.data(), watched.size(), -1);
      for (std::size_t i = 0; i < links.size(); ++i) {
        if (watched[i].revents != 0) hear(*links[i]);
      }
      if (watched.back().revents == 0) continue;
      const std::optional<Notice> notice = receive_notice(own_notices_.second.get());
      if (notice && notice->kind != NoticeKind::end) return;
      if (notice) report(notice->status, notice->cause);
    }
  }

  void hear(Link& link) {
    Header header{};
    Bytes body;
    bool whole = receive_all(link.socket.get(), std::as_writable_bytes(std::span(&header, 1)));
    if (whole) {
      body.resize(header.bytes);
      whole = receive_all(link.socket.get(), body);
    }
    if (!whole) {
      lose(link);
    } else if (header.kind == Kind::end) {
      end_subtree(header.status, {});
    } else if (header.kind == Kind::report) {
      report(header.status, {reinterpret_cast<const char*>(body.data()), body.size()});
    } else if (header.kind == Kind::leave) {
      link.watched = false;
      link.has_left = true;
    } else {
      link.inbox = std::move(body);
      link.full = true;
    }
    hal::scheduler().notify(arrival_);
  }

  void lose(Link& link) {
    link.watched = false;
    const std::string cause =
        fmt::format("PE {} exited, was killed or lost its network before it finalized", link.rank);
    if (link.rank > placement_.rank) {
      report(failure_status, cause);
      return;
    }
    // A PE is named by its parent, and PE 0 by PE 1. The launcher must not end that one first.
    const bool speaks = placement_.rank == 1;
    if (!speaks) sleep_for(std::chrono::seconds{1});
    end_subtree(failure_status, speaks ? cause : "");
  }

  void report(int status, std::string_view cause) {
    if (!parent_) end_subtree(status, cause);
    if (!std::exchange(reported_, true)) {
      parent_->send(Kind::report, std::as_bytes(std::span(cause)), status);
    }
  }

  // The cause is shown before any PE exits, since the launcher may then kill this one.
  [[noreturn]] void end_subtree(int status, std::string_view cause) {
    print_cause(cause);
    for (Link& child : children_) child.send(Kind::end, {}, status);
    end_here(status, {}, abort_);
  }

  Placement placement_;
  Abort abort_;
  pid_t process_ = getpid();
  std::optional<Link> parent_;
  std::deque<Link> children_;
  /// From this process's tasks to its watcher.
  std::pair<Descriptor, Descriptor> own_notices_ = socket_pair(SOCK_SEQPACKET);
  hal::Event arrival_;
  std::mutex calling_;
  std::atomic<bool> left_{false};
  bool reported_ = false;
  std::unique_ptr<hal::TaskHandle> watcher_;
  std::unique_ptr<Timer> timer_;
};

}  // namespace

std::unique_ptr<Bootstrap> join_tree(Placement placement, const CardExchange& exchange,
                                     std::span<const SocketAddress> addresses,
                                     const Settings& settings, Abort abort) {
  try {
    return std::make_unique<Tree>(
        placement, connect_tree(placement, exchange, addresses, settings.join_timeout), settings,
        abort);
  } catch (const Error& error) {
    end_here(failure_status, fmt::format("PE {}: {}", placement.rank, error.what()), abort);
  }
}

std::unique_ptr<Bootstrap> join_tree(const Rendezvous& rendezvous,
                                     std::span<const SocketAddress> addresses,
                                     const Settings& settings) {
  const auto exchange = [&](const Card& mine) {
    std::vector<Card> cards(rendezvous.size);
    if (!rendezvous.allgather(rendezvous.state, &mine, cards.data(), sizeof mine)) {
      throw Error("the rendezvous's allgather failed");
    }
    return cards[parent_of(rendezvous.rank)];
  };
  return join_tree({rendezvous.rank, rendezvous.size}, exchange, addresses, settings,
                   rendezvous.abort);
}

}  // namespace belfry::launch
