#include "src/bootstrap/sockets.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <memory>

namespace belfry::launch {
namespace {

std::string host_text(const SocketAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool v4 = address.any.sa_family == AF_INET;
  inet_ntop(address.any.sa_family,
            v4 ? static_cast<const void*>(&address.v4.sin_addr) : &address.v6.sin6_addr,
            text.data(), text.size());
  return text.data();
}

}  // namespace

socklen_t size_of(const SocketAddress& address) {
  return address.any.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6;
}

std::string hosts_text(std::span<const SocketAddress> addresses) {
  std::string text;
  for (const SocketAddress& each : addresses) text += (text.empty() ? "" : ", ") + host_text(each);
  return text;
}

bool is_chosen_interface(std::string_view name, bool is_loopback, std::string_view choice) {
  if (choice.empty()) return !is_loopback;
  const bool excludes = choice.starts_with('^');
  if (excludes) choice.remove_prefix(1);
  const bool whole_names = choice.starts_with('=');
  if (whole_names) choice.remove_prefix(1);
  while (!choice.empty()) {
    const std::string_view one = choice.substr(0, choice.find(','));
    if (whole_names ? name == one : !one.empty() && name.starts_with(one)) return !excludes;
    choice.remove_prefix(std::min(one.size() + 1, choice.size()));
  }
  return excludes && !is_loopback;
}

std::vector<SocketAddress> host_addresses(std::string_view choice) {
  ifaddrs* first = nullptr;
  // A sandbox may forbid the question, and a job on one host needs no address.
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<SocketAddress> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family) continue;
      if ((each->ifa_flags & IFF_RUNNING) == 0) continue;
      if (!is_chosen_interface(each->ifa_name, (each->ifa_flags & IFF_LOOPBACK) != 0, choice))
        continue;
      SocketAddress address{};
      std::memcpy(&address, each->ifa_addr,
                  family == AF_INET ? sizeof address.v4 : sizeof address.v6);
      if (family == AF_INET || address.v6.sin6_scope_id == 0) addresses.push_back(address);
    }
  }
  return addresses;
}

std::vector<SocketAddress> ways_to(std::span<const SocketAddress> theirs,
                                   std::span<const SocketAddress> own) {
  std::vector<SocketAddress> all;
  std::vector<SocketAddress> foreign;
  for (const SocketAddress& address : theirs) {
    if (address.any.sa_family == AF_UNSPEC) break;
    all.push_back(address);
    if (std::ranges::count(own, host_text(address), host_text) == 0) foreign.push_back(address);
  }
  return foreign.empty() ? all : foreign;
}

Descriptor tcp_socket(int family) {
  const int made = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (made < 0 && errno == EAFNOSUPPORT) return {};
  return Descriptor(checked(made, "make a TCP socket"));
}

Descriptor start_call(const SocketAddress& way) {
  Descriptor socket = tcp_socket(way.any.sa_family);
  if (connect(socket.get(), &way.any, size_of(way)) != 0 && errno != EINPROGRESS) return {};
  return socket;
}

Descriptor as_link(Descriptor socket) {
  const char* action = "set up a TCP connection";
  const auto set = [&](int level, int option, int value) {
    checked(setsockopt(socket.get(), level, option, &value, sizeof value), action);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 2);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 7000);
  checked(fcntl(socket.get(), F_SETFL, 0), action);
  return socket;
}

Secrets Secrets::make() {
  Secrets secrets{};
  checked(getentropy(&secrets, sizeof secrets), "make a secret");
  return secrets;
}

bool say(const Descriptor& socket, const Hello& hello) {
  return send_all(socket.get(), std::as_bytes(std::span(&hello, 1)));
}

bool Caller::proves(const Secret& secret) {
  const auto rest = std::as_writable_bytes(std::span(&hello, 1)).subspan(received);
  const ssize_t count = recv(socket.get(), rest.data(), rest.size(), MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (count > 0) received += count;
  if (count > 0 && received < sizeof hello) return false;
  if (count <= 0 || hello.secret != secret) socket = {};
  return static_cast<bool>(socket);
}

void greet(Descriptor socket, const Hello& greeting, std::vector<Caller>& callers) {
  constexpr std::size_t most_callers = 512;
  if (!socket || !say(socket, greeting)) return;
  if (callers.size() == most_callers) callers.erase(callers.begin());
  callers.push_back({std::move(socket)});
}

bool Deadline::await(const std::vector<Caller>& callers, const std::vector<Descriptor>& others,
                     std::chrono::milliseconds most) const {
  std::vector<pollfd> watched;
  watched.reserve(callers.size() + others.size());
  for (const Caller& caller : callers) watched.push_back({caller.socket.get(), POLLIN, 0});
  for (const Descriptor& other : others) watched.push_back({other.get(), POLLIN, 0});
  std::int64_t wait = most.count() != 0 ? most.count() : INT_MAX;
  if (limit_.count() != 0) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(start_ + limit_ - hal::scheduler().now());
    if (left.count() <= 0) return false;
    wait = std::min<std::int64_t>(wait, left.count());
  }
  poll(watched.data(), watched.size(), static_cast<int>(wait));
  return true;
}

}  // namespace belfry::launch
