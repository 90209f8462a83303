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
#include <fstream>

namespace belfry {
namespace launch {
namespace {

/// Changes with the layout below and with the protocol of a group.
constexpr std::array<char, 8> signature{'b', 'e', 'l', 'f', 'r', 'y', 'u', '1'};

struct Contents {
  std::array<char, 8> mark;
  std::array<std::uint64_t, 2> random;
  Host host;
};

std::uint64_t namespace_of(const char* path) {
  struct stat file{};
  checked(stat(path, &file), "identify this host from /proc");
  return file.st_ino;
}

Descriptor make_socket() {
  return Descriptor(checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "make a socket"));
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

/// The names are the subjects of its sentence.
void require_same_host(const Host& first, const std::string& first_name, const Host& second,
                       const std::string& second_name) {
  if (first.boot != second.boot) {
    throw Error(
        fmt::format("{} is on {} but {} is on another host, {}; a unique ID needs all PEs "
                    "on one host, so start with MPI or under PMIx instead",
                    first_name, name_of(first), second_name, name_of(second)));
  }
  if (first.network_namespace != second.network_namespace ||
      first.process_namespace != second.process_namespace) {
    throw Error(
        fmt::format("{} and {} are in different containers; run all PEs in one network and PID "
                    "namespace",
                    first_name, second_name));
  }
  if (first.user != second.user) {
    throw Error(fmt::format("{} is user {} but {} is user {}; run all PEs as one user", first_name,
                            first.user, second_name, second.user));
  }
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

void validate(const Invitation& invitation) {
  constexpr int most_pes = 1 << 20;
  if (invitation.size < 1 || invitation.size > most_pes || invitation.rank < 0 ||
      invitation.rank >= invitation.size) {
    throw Error(
        fmt::format("cannot start as rank {} of {}; give a size from 1 to {} and a rank from 0 up "
                    "to one less",
                    invitation.rank, invitation.size, most_pes));
  }
  const auto contents = std::bit_cast<Contents>(invitation.id);
  if (contents.mark != signature) {
    throw Error(
        fmt::format("PE {} was given a unique ID that this library did not make; make it on one "
                    "rank and copy all {} bytes to the others",
                    invitation.rank, invitation.id.size()));
  }
  require_same_host(contents.host, "the unique ID's maker", Host::current(),
                    fmt::format("PE {}", invitation.rank));
}

std::vector<Introduction> introduce(const Rendezvous& rendezvous) {
  const Introduction mine{Host::current(), make_unique_id()};
  validate({mine.id, rendezvous.rank, rendezvous.size});
  if (rendezvous.allgather == nullptr) throw Error("a Rendezvous needs an allgather function");
  std::vector<Introduction> all(rendezvous.size);
  if (!rendezvous.allgather(rendezvous.state, &mine, all.data(), sizeof mine)) {
    throw Error(fmt::format("PE {}: the rendezvous's allgather failed", rendezvous.rank));
  }
  return all;
}

UidSocket::UidSocket(const UniqueId& id) {
  const auto random = std::bit_cast<Contents>(id).random;
  name_ = fmt::format("belfry-{:016x}{:016x}", random[0], random[1]);
}

Descriptor UidSocket::listen() const {
  Descriptor socket = make_socket();
  const int result = at_name(::bind, socket, name_);
  if (result < 0 && errno == EADDRINUSE) return {};
  checked(result, "bind the unique ID's socket");
  checked(::listen(socket.get(), SOMAXCONN), "listen on the unique ID's socket");
  return socket;
}

Descriptor UidSocket::connect() const {
  Descriptor socket = make_socket();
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
  launch::Contents contents{launch::signature, {}, launch::Host::current()};
  hal::checked(getentropy(contents.random.data(), sizeof contents.random), "make a unique ID");
  return std::bit_cast<UniqueId>(contents);
}

}  // namespace belfry
