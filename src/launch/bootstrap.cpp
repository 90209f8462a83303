// The PE's side of the bootstrap: under `belfry run`, or alone. PMIx leads to group.cpp.
#include "src/launch/bootstrap.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <mutex>

#include <belfry/settings.hpp>

#include "src/launch/ending.hpp"
#include "src/launch/inheritance.hpp"
#include "src/launch/pmix.hpp"
#include "src/launch/protocol.hpp"

namespace belfry {
namespace launch {
namespace {

using std::chrono::milliseconds;

class Alone final : public Bootstrap {
 public:
  explicit Alone(milliseconds limit) : alarm_(time_limit(*this, limit)) {}

  [[nodiscard]] Placement placement() const override { return {}; }

  std::vector<std::byte> allgather(std::span<const std::byte> mine) override {
    return {mine.begin(), mine.end()};
  }

  void end_job(int status, std::string_view cause) override {
    flush_if_orderly(cause);
    end_process(status, [&] { print_cause(cause); });
  }

  void leave() override { alarm_.reset(); }

 private:
  std::unique_ptr<Alarm> alarm_;
};

class Launched final : public Bootstrap {
 public:
  Launched(const Inheritance& inheritance, milliseconds limit)
      : placement_(inheritance.placement), control_(inheritance.control) {
    buffer_stdout_by_line();
    auto [ours, theirs] = socket_pair(SOCK_STREAM);
    checked(send_join(control_, theirs.get()), "reach `belfry run`");
    theirs = {};
    session_ = std::move(ours);
    std::array<std::byte, 1> welcome{};
    receive(welcome);
    alarm_ = time_limit(*this, limit);
  }

  [[nodiscard]] Placement placement() const override { return placement_; }

  std::vector<std::byte> allgather(std::span<const std::byte> mine) override {
    if (is_forked_copy()) throw forked_copy_error(placement_.rank);
    const std::scoped_lock lock(session_mutex_);
    if (!session_) throw Error(fmt::format("PE {} has already left its job", placement_.rank));
    const GatherSize size = mine.size();
    send(std::as_bytes(std::span(&size, 1)), mine);
    std::vector<std::byte> all(mine.size() * placement_.size + 1);
    receive(all);
    all.pop_back();
    return all;
  }

  void end_job(int status, std::string_view cause) override {
    flush_if_orderly(cause);
    end_process(status, [&] {
      if (is_forked_copy() || send_end(control_, status, cause) < 0) print_cause(cause);
    });
  }

  void leave() override {
    if (is_forked_copy()) return;
    const std::scoped_lock lock(session_mutex_);
    if (!session_) return;
    alarm_.reset();
    if (send_leave(control_) < 0) follow_job_end();
    session_ = {};
  }

 private:
  [[nodiscard]] bool is_forked_copy() const { return getpid() != process_; }

  /// The launcher has hung up because the job is over, and it has the cause and the status.
  [[noreturn]] static void follow_job_end() {
    end_process(failure_status, [] {});
  }

  [[noreturn]] void lose_session(ssize_t result) {
    if (result < 0 && errno != EPIPE && errno != ECONNRESET) {
      const std::string reason = std::generic_category().message(errno);
      end_job(failure_status,
              fmt::format("PE {} lost its socket to `belfry run`: {}", placement_.rank, reason));
    }
    follow_job_end();
  }

  // One call for both parts, so that a small allgather wakes the launcher once.
  void send(std::span<const std::byte> head, std::span<const std::byte> body) {
    while (!head.empty() || !body.empty()) {
      std::array parts{iovec{const_cast<std::byte*>(head.data()), head.size()},
                       iovec{const_cast<std::byte*>(body.data()), body.size()}};
      msghdr message{};
      message.msg_iov = parts.data();
      message.msg_iovlen = parts.size();
      const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(session_.get(), &message, MSG_NOSIGNAL));
      if (sent < 0) lose_session(sent);
      const std::size_t of_head = std::min<std::size_t>(sent, head.size());
      head = head.subspan(of_head);
      body = body.subspan(sent - of_head);
    }
  }

  void receive(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const ssize_t received =
          TEMP_FAILURE_RETRY(recv(session_.get(), bytes.data(), bytes.size(), MSG_WAITALL));
      if (received <= 0) lose_session(received);
      bytes = bytes.subspan(received);
    }
  }

  Placement placement_;
  int control_;
  pid_t process_ = getpid();
  std::mutex session_mutex_;
  Descriptor session_;
  std::unique_ptr<Alarm> alarm_;
};

}  // namespace
}  // namespace launch

Placement launcher_placement() {
  const auto inheritance = launch::find_inheritance();
  if (inheritance) return inheritance->placement;
  if (!launch::joins_through_pmix()) return {};
  const Rendezvous job = launch::pmix_rendezvous();
  return {job.rank, job.size};
}

std::unique_ptr<Bootstrap> join_launcher() { return join_launcher(Settings::from_environment()); }

std::unique_ptr<Bootstrap> join_launcher(const Settings& settings) {
  const auto inheritance = launch::claim_inheritance();
  if (!inheritance && launch::joins_through_pmix()) {
    return join_group(launch::pmix_rendezvous(), settings);
  }
  if (!inheritance) return std::make_unique<launch::Alone>(settings.timeout);
  // The launcher keeps the environment's limit itself, and can name every PE that is late.
  const bool launchers_limit = settings.timeout == Settings::from_environment().timeout;
  return std::make_unique<launch::Launched>(
      *inheritance, launchers_limit ? std::chrono::milliseconds{0} : settings.timeout);
}

}  // namespace belfry
