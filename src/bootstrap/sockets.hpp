// Stream sockets between PEs that may be on different hosts, and how their two ends prove that they
// belong to one job.
#pragma once

#include <netinet/in.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/scheduler.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {

/// An IPv4 or IPv6 address and port.
union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

socklen_t size_of(const SocketAddress& address);
/// Such as "10.0.0.1, fd00::1".
std::string hosts_text(std::span<const SocketAddress> addresses);

/// Whether Settings::bootstrap_interface, given as `choice`, includes that interface.
bool is_chosen_interface(std::string_view name, bool is_loopback, std::string_view choice);
/// Those of this host's running interfaces that are chosen, but for link-local IPv6. IPv4 is first.
std::vector<SocketAddress> host_addresses(std::string_view choice);
/// An address that both hosts have, such as a container bridge's, would lead back to this one, so
/// it is left out. If they have no others, they are the same host.
std::vector<SocketAddress> ways_to(std::span<const SocketAddress> theirs,
                                   std::span<const SocketAddress> own);

/// It does not block. Empty if this host lacks the family.
Descriptor tcp_socket(int family);
/// Starts to connect. Empty if that fails at once.
Descriptor start_call(const SocketAddress& way);
/// Makes a TCP socket block, and fail within 8 s if the other host stops answering.
Descriptor as_link(Descriptor socket);

using Secret = std::array<std::byte, 16>;

/// The listener speaks first, so a caller that reaches a stranger's port says nothing to it.
struct Secrets {
  Secret greeting;
  Secret password;

  static Secrets make();
};

struct Hello {
  Secret secret;
  Placement placement;
};

bool say(const Descriptor& socket, const Hello& hello);

/// A connection whose other end has yet to say who it is.
struct Caller {
  Descriptor socket;
  Hello hello{};
  std::size_t received = 0;

  /// Takes what has come, and says whether the hello is whole and right. Hangs up if it cannot be.
  bool proves(const Secret& secret);
};

/// Greets a new connection and adds it to `callers`. Too many of those push out the oldest.
void greet(Descriptor socket, const Hello& greeting, std::vector<Caller>& callers);

class Deadline {
 public:
  /// `limit` may be 0 for none.
  explicit Deadline(std::chrono::milliseconds limit) : limit_(limit) {}

  /// Waits for something to read, or for `most` if that is not 0. False once the time is up.
  [[nodiscard]] bool await(const std::vector<Caller>& callers,
                           const std::vector<Descriptor>& others = {},
                           std::chrono::milliseconds most = {}) const;

 private:
  std::chrono::milliseconds limit_;
  hal::Scheduler::Duration start_ = hal::scheduler().now();
};

}  // namespace belfry::launch
