// A PE's end of its session with a Hub, whoever runs the Hub.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/ending.hpp"
#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {

class HubClient : public Bootstrap {
 public:
  [[nodiscard]] Placement placement() const final { return placement_; }
  std::vector<std::byte> allgather(std::span<const std::byte> mine) final;
  void leave() final;

 protected:
  explicit HubClient(Placement placement);

  /// Sends the join notice on `control`, with a session that already holds `opening`. Gives -1,
  /// with errno set, if the hub is not there.
  int ask_to_join(int control, std::span<const std::byte> opening = {});
  /// Waits to be let in. From then on the job ends after `limit`, unless that is 0.
  void await_welcome(std::chrono::milliseconds limit);

  [[nodiscard]] bool is_forked_copy() const { return getpid() != process_; }
  [[nodiscard]] bool has_left() const { return left_; }

  /// Ends the process. `error` is an errno value, or 0 if the hub has hung up.
  virtual void lose_session(int error) = 0;
  /// Sends the leave notice, and ends whatever else tied the PE to the hub.
  virtual void part() = 0;

 private:
  void send(std::span<const std::byte> head, std::span<const std::byte> body);
  void receive(std::span<std::byte> bytes);

  Placement placement_;
  pid_t process_ = getpid();
  std::mutex session_mutex_;
  Descriptor session_;
  std::atomic<bool> left_{false};
  std::unique_ptr<Timer> timer_;
};

}  // namespace belfry::launch
