#include "src/launch/group_hub.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <climits>
#include <list>
#include <vector>

#include "hal/scheduler.hpp"
#include "src/launch/bootstrap.hpp"
#include "src/launch/ending.hpp"
#include "src/launch/protocol.hpp"
#include "src/launch/unique_id.hpp"
#include "src/settings/text.hpp"

namespace belfry::launch {
namespace {

using std::chrono::milliseconds;

struct Ending {
  int status;
  std::string cause;
};

struct Member {
  Descriptor control;
  Descriptor session;
  int rank = -1;  ///< Until it has joined.
};

class GroupHub {
 public:
  GroupHub(Descriptor listener, int size, milliseconds limit)
      : listener_(std::move(listener)), limit_(limit), joined_(size) {}

  void serve() {
    try {
      while (left_ < joined_.size()) step();
    } catch (const Ending& ending) {
      end(ending.status, ending.cause);
    } catch (const std::exception& error) {
      end(failure_status, error.what());
    }
  }

 private:
  void step() {
    std::erase_if(members_, [](const Member& member) { return !member.control; });
    std::vector<pollfd> watched;
    for (const Member& member : members_) {
      watched.push_back({member.control.get(), POLLIN, 0});
      watched.push_back({member.session.get(), POLLIN, 0});
    }
    watched.push_back({listener_.get(), POLLIN, 0});
    const int ready = poll(watched.data(), watched.size(), time_left());
    if (ready < 0 && errno == EINTR) return;
    checked(ready, "wait for the other PEs");

    const pollfd* event = watched.data();
    for (Member& member : members_) {
      if (event[0].revents != 0) {
        hear(member);
      } else if (event[1].revents != 0) {
        gather_from(member);
      }
      event += 2;
    }
    if (event->revents != 0 && listener_) members_.push_back({Door::accept(listener_), {}});
    if (left_ != 0 && arrived_ != 0) {
      throw Error(fmt::format("PE {} has finalized, but PE {} waits for it in a collective call",
                              last_to_leave_, last_to_arrive_));
    }
  }

  /// For poll(). Throws once the time to join has run out.
  [[nodiscard]] int time_left() const {
    if (!listener_ || limit_.count() == 0) return -1;
    const auto left = std::chrono::ceil<milliseconds>(opened_ + limit_ - hal::scheduler().now());
    if (left.count() > 0) return static_cast<int>(std::min<std::int64_t>(left.count(), INT_MAX));
    throw Error(fmt::format(
        "only {} of {} PEs joined within {}, and PE {} is missing; give each the same unique ID, "
        "or raise BELFRY_JOIN_TIMEOUT",
        std::ranges::count(joined_, true), joined_.size(), text::show_duration(limit_),
        std::find(joined_.begin(), joined_.end(), false) - joined_.begin()));
  }

  void hear(Member& member) {
    std::optional<Notice> notice = receive_notice(member.control.get());
    if (!notice) return;
    if (notice->kind == NoticeKind::join) {
      admit(member, std::move(notice->session));
    } else if (member.rank < 0) {
      member = {};
    } else if (notice->kind == NoticeKind::end) {
      throw Ending{notice->status, notice->cause};
    } else if (notice->kind == NoticeKind::leave) {
      last_to_leave_ = member.rank;
      ++left_;
      member = {};
    } else {
      throw Error(fmt::format("PE {} exited or was killed before it finalized", member.rank));
    }
  }

  void admit(Member& member, Descriptor session) {
    Placement claim;
    if (!receive_all(session.get(), std::as_writable_bytes(std::span(&claim, 1)))) return;
    if (std::cmp_not_equal(claim.size, joined_.size())) {
      throw Error(fmt::format("PE {} says that the job has {} PEs, but another says {}", claim.rank,
                              claim.size, joined_.size()));
    }
    if (joined_.at(claim.rank)) {
      throw Error(fmt::format(
          "two processes joined as PE {}; give each its own rank, and each job its own unique ID",
          claim.rank));
    }
    joined_[claim.rank] = true;
    member.rank = claim.rank;
    member.session = std::move(session);
    if (std::ranges::count(joined_, false) == 0) listener_ = {};
  }

  // A session that breaks is only dropped: its control socket is about to say why.
  void gather_from(Member& member) {
    GatherSize size = 0;
    if (!receive_all(member.session.get(), std::as_writable_bytes(std::span(&size, 1)))) {
      member.session = {};
      return;
    }
    if (size > gather_limit / joined_.size()) {
      throw Error(fmt::format("PE {} gave an allgather {} bytes, too many", member.rank, size));
    }
    const std::size_t total = size * joined_.size() + 1;
    if (arrived_ == 0) gathered_.assign(total, std::byte{});
    if (gathered_.size() != total) {
      throw Error(fmt::format("PE {} and PE {} are making different collective calls",
                              last_to_arrive_, member.rank));
    }
    if (!receive_all(member.session.get(),
                     std::span(gathered_).subspan(size * member.rank, size))) {
      member.session = {};
      return;
    }
    last_to_arrive_ = member.rank;
    if (++arrived_ < joined_.size()) return;
    arrived_ = 0;
    for (const Member& each : members_) send_all(each.session.get(), gathered_);
  }

  // The cause is shown before any PE exits, since a launcher may then kill this one. A PE that is
  // told to end has the job's status, where one that only saw the hub go would report that too.
  void end(int status, std::string_view cause) {
    print_cause(cause);
    for (const Member& member : members_) send_end(member.control.get(), status, {});
    members_.clear();  // Running out of descriptors may be the very cause.
    for (pollfd door{listener_.get(), POLLIN, 0}; poll(&door, 1, 0) > 0;) {
      send_end(Door::accept(listener_).get(), status, {});
    }
  }

  Descriptor listener_;
  milliseconds limit_;
  hal::Scheduler::Duration opened_ = hal::scheduler().now();
  std::vector<bool> joined_;  ///< By rank.
  std::list<Member> members_;
  std::size_t left_ = 0;
  int last_to_leave_ = 0;

  std::size_t arrived_ = 0;
  int last_to_arrive_ = 0;
  std::vector<std::byte> gathered_;
};

}  // namespace

void serve_group(Descriptor listener, int size, milliseconds limit) {
  GroupHub(std::move(listener), size, limit).serve();
}

}  // namespace belfry::launch
