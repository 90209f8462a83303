#include "sim/vnic/cm/port_space.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "sim/vnic/refusal.hpp"

namespace belfry::sim::vnic::cm {
namespace {

sockaddr_un socket_beside(const std::string& file) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  (file + ".socket").copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

hal::Descriptor new_socket() {
  hal::Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!made) refuse(errno, "there is no descriptor for a connection");
  return made;
}

}  // namespace

// A forked child may still have the descriptor.
PortSpaces::Claim::~Claim() {
  if (file_) flock(file_.get(), LOCK_UN);
}

hal::Descriptor PortSpaces::Claim::listen(Lid lid) const {
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    flock(file_.get(), LOCK_SH | LOCK_NB);  // The attempt has dropped it.
    refuse(EADDRINUSE, "another identifier has bound port {} too", port_);
  }
  hal::Descriptor listener = new_socket();
  const sockaddr_un address = socket_beside(path_);
  unlink(address.sun_path);
  if (pwrite(file_.get(), &lid, sizeof lid, 0) < 0 ||
      ::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    refuse(errno, "the fabric's folder takes no socket");
  }
  return listener;
}

PortSpaces::PortSpaces(const std::string& folder)
    : folder_(hal::checked(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                           "find the fabric's port numbers")) {}

// The folder's own path may be too long for a socket's address.
std::string PortSpaces::path_of(std::uint16_t space, std::uint16_t port) const {
  return fmt::format("/proc/self/fd/{}/{:x}-{}", folder_.get(), space, port);
}

PortSpaces::Claim PortSpaces::bind(std::uint16_t space, std::uint16_t port, bool reusable) const {
  constexpr unsigned first_free = 32768;
  constexpr unsigned free_ports = 28232;
  for (unsigned tried = 0; tried < (port != 0 ? 1 : free_ports); ++tried) {
    const auto number =
        static_cast<std::uint16_t>(port != 0 ? port : first_free + (getpid() + tried) % free_ports);
    std::string path = path_of(space, number);
    hal::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file) refuse(errno, "the fabric's folder takes no file for port {}", number);
    if (flock(file.get(), (reusable && port != 0 ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0)
      return {std::move(file), std::move(path), number};
  }
  refuse(port != 0 ? EADDRINUSE : EADDRNOTAVAIL, "port {} is in use on this fabric", port);
}

std::optional<Lid> PortSpaces::listener(std::uint16_t space, std::uint16_t port) const {
  const hal::Descriptor file(open(path_of(space, port).c_str(), O_RDONLY | O_CLOEXEC));
  Lid lid = 0;
  return file && read(file.get(), &lid, sizeof lid) == sizeof lid ? std::optional(lid)
                                                                  : std::nullopt;
}

hal::Descriptor PortSpaces::call(std::uint16_t space, std::uint16_t port) const {
  hal::Descriptor caller = new_socket();
  const sockaddr_un address = socket_beside(path_of(space, port));
  if (connect(caller.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return caller;
}

}  // namespace belfry::sim::vnic::cm
