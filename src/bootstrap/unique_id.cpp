#include "src/bootstrap/unique_id.hpp"

#include <fmt/core.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <deque>
#include <fstream>
#include <mutex>

#include <belfry/settings.hpp>

namespace belfry {
namespace launch {
namespace {

/// Changes with the layout below and with the protocol of a group.
constexpr std::array<char, 8> signature{'b', 'e', 'l', 'f', 'r', 'y', 'u', '3'};

struct IdLayout {
  std::array<char, 8> mark;
  std::uint64_t name;
  Secrets secrets;
  std::uint64_t home;
  in_port_t port;
  std::uint8_t v4_count;
  std::uint8_t v6_count;
  std::array<std::byte, 64> addresses;  ///< The IPv4 ones first.
  std::array<std::byte, 4> unused;
};

/// The bytes of the address without its port.
std::span<std::byte> host_bytes(SocketAddress& address) {
  return address.any.sa_family == AF_INET
             ? std::as_writable_bytes(std::span(&address.v4.sin_addr, 1))
             : std::as_writable_bytes(std::span(&address.v6.sin6_addr, 1));
}

static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));

/// FNV-1a, of all that Host compares.
std::uint64_t digest_of(const Host& host) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const std::byte each : std::as_bytes(std::span(&host, 1)).first(offsetof(Host, name))) {
    digest = (digest ^ static_cast<std::uint64_t>(each)) * 0x100000001b3;
  }
  return digest;
}

IdContents contents_for_this_host() {
  IdContents contents{0, Secrets::make(), digest_of(Host::current()), {}};
  checked(getentropy(&contents.name, sizeof contents.name), "make a unique ID");
  return contents;
}

/// Gives a free TCP port, or 0 if there is none. A socket that never listens keeps it from other
/// programs, but lets this user's processes ask for it by number. This process keeps the sockets of
/// its latest IDs; the port of an older one is still very likely to be free.
in_port_t reserve_port() {
  constexpr std::size_t most_kept = 16;
  constexpr int no = 0;
  constexpr int yes = 1;
  for (const int family : {AF_INET6, AF_INET}) {
    Descriptor socket = tcp_socket(family);
    if (family == AF_INET6) setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    SocketAddress address{};
    address.any.sa_family = static_cast<sa_family_t>(family);
    socklen_t size = size_of(address);
    // Sharing is allowed only afterwards, or the port could be one that is shared already.
    if (bind(socket.get(), &address.any, size) != 0 ||
        getsockname(socket.get(), &address.any, &size) != 0 ||
        setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &yes, sizeof yes) != 0) {
      continue;
    }
    static std::mutex mutex;
    static auto* const kept = new std::deque<Descriptor>;
    const std::scoped_lock lock(mutex);
    if (kept->size() == most_kept) kept->pop_front();
    kept->push_back(std::move(socket));
    return address.v4.sin_port;
  }
  return 0;
}

std::uint64_t namespace_of(const char* path) {
  struct stat file{};
  checked(stat(path, &file), "identify this host from /proc");
  return file.st_ino;
}

/// `call` is bind or connect.
int at_name(auto call, const Descriptor& socket, const std::string& name) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  std::ranges::copy(name, address.sun_path + 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  return static_cast<int>(
      TEMP_FAILURE_RETRY(call(socket.get(), reinterpret_cast<sockaddr*>(&address), length)));
}

bool is_own_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         peer.uid == geteuid();
}

}  // namespace

Host Host::current() {
  Host host{};
  std::ifstream("/proc/sys/kernel/random/boot_id").read(host.boot.data(), host.boot.size());
  if (host.boot[0] == 0) throw Error("cannot identify this host; mount /proc");
  host.network_namespace = namespace_of("/proc/self/ns/net");
  host.process_namespace = namespace_of("/proc/self/ns/pid");
  host.user = geteuid();
  gethostname(host.name.data(), host.name.size());  // A name that is cut short will do.
  return host;
}

std::string name_of(const Host& host) {
  return {host.name.data(), strnlen(host.name.data(), host.name.size())};
}

IdContents IdContents::of(const UniqueId& id) {
  const auto layout = std::bit_cast<IdLayout>(id);
  IdContents contents{layout.name, layout.secrets, layout.home, {}};
  std::span<const std::byte> rest = layout.addresses;
  for (int i = 0; i < layout.v4_count + layout.v6_count; ++i) {
    SocketAddress address{};
    address.any.sa_family = i < layout.v4_count ? AF_INET : AF_INET6;
    address.v4.sin_port = layout.port;
    const std::span<std::byte> bytes = host_bytes(address);
    if (bytes.size() > rest.size()) break;
    std::ranges::copy(rest.first(bytes.size()), bytes.begin());
    rest = rest.subspan(bytes.size());
    contents.addresses.push_back(address);
  }
  return contents;
}

UniqueId IdContents::packed() const {
  IdLayout layout{signature, name, secrets, home, 0, 0, 0, {}, {}};
  std::span<std::byte> rest = layout.addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (SocketAddress address : addresses) {
      const std::span<std::byte> bytes = host_bytes(address);
      if (address.any.sa_family != family || bytes.size() > rest.size()) continue;
      std::ranges::copy(bytes, rest.begin());
      rest = rest.subspan(bytes.size());
      layout.port = address.v4.sin_port;
      ++(family == AF_INET ? layout.v4_count : layout.v6_count);
    }
  }
  return std::bit_cast<UniqueId>(layout);
}

bool IdContents::is_home() const { return home == digest_of(Host::current()); }

void validate(const Invitation& invitation) {
  constexpr int most_pes = 1 << 20;
  if (invitation.size < 1 || invitation.size > most_pes || invitation.rank < 0 ||
      invitation.rank >= invitation.size) {
    throw Error(
        fmt::format("cannot start as rank {} of {}; give a size from 1 to {} and a rank from 0 up "
                    "to one less",
                    invitation.rank, invitation.size, most_pes));
  }
  if (std::bit_cast<IdLayout>(invitation.id).mark != signature) {
    throw Error(
        fmt::format("PE {} was given a unique ID that this library did not make; make it on one "
                    "rank and copy all {} bytes to the others",
                    invitation.rank, invitation.id.size()));
  }
}

std::vector<Introduction> introduce(const Rendezvous& rendezvous) {
  const Introduction mine{Host::current(), contents_for_this_host().packed()};
  validate({mine.id, rendezvous.rank, rendezvous.size});
  if (rendezvous.allgather == nullptr) throw Error("a Rendezvous needs an allgather function");
  std::vector<Introduction> all(rendezvous.size);
  if (!rendezvous.allgather(rendezvous.state, &mine, all.data(), sizeof mine)) {
    throw Error(fmt::format("PE {}: the rendezvous's allgather failed", rendezvous.rank));
  }
  return all;
}

UidSocket::UidSocket(const UniqueId& id, Use use)
    : name_(fmt::format("belfry-{:016x}{}", std::bit_cast<IdLayout>(id).name,
                        use == Use::hub ? "" : "-roll")),
      type_(use == Use::hub ? SOCK_SEQPACKET : SOCK_STREAM) {}

Descriptor UidSocket::make() const {
  return Descriptor(checked(socket(AF_UNIX, type_ | SOCK_CLOEXEC, 0), "make a socket"));
}

Descriptor UidSocket::listen() const {
  Descriptor socket = make();
  const int result = at_name(::bind, socket, name_);
  if (result < 0 && errno == EADDRINUSE) return {};
  checked(result, "bind the unique ID's socket");
  checked(::listen(socket.get(), SOMAXCONN), "listen on the unique ID's socket");
  return socket;
}

Descriptor UidSocket::connect() const {
  Descriptor socket = make();
  const int result = at_name(::connect, socket, name_);
  if (result < 0 && errno == ECONNREFUSED) return {};
  checked(result, "connect to the unique ID's socket");
  if (!is_own_user(socket)) {
    throw Error("another user holds the unique ID's socket; make a new ID");
  }
  return socket;
}

Descriptor UidSocket::accept(const Descriptor& listener) {
  const int number = accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC);
  if (number < 0 && (errno == ECONNABORTED || errno == EINTR)) return {};
  Descriptor connection(checked(number, "accept another PE"));
  return is_own_user(connection) ? std::move(connection) : Descriptor{};
}

}  // namespace launch

UniqueId make_unique_id() {
  launch::IdContents contents = launch::contents_for_this_host();
  contents.addresses = launch::host_addresses(Settings::from_environment().bootstrap_interface);
  const in_port_t port = contents.addresses.empty() ? 0 : launch::reserve_port();
  if (port == 0) contents.addresses.clear();
  for (launch::SocketAddress& address : contents.addresses) address.v4.sin_port = port;
  return contents.packed();
}

}  // namespace belfry
