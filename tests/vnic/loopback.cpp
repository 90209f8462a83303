// Preloaded into the stock test programs, whose servers would listen on every address. It binds
// them to a free port of 127.0.0.1 instead, and prints which once they listen.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

int bind_to_loopback(int socket, const sockaddr* address, socklen_t length) asm("bind");
int listen_and_tell(int socket, int backlog) asm("listen");

int bind_to_loopback(int socket, const sockaddr* address, socklen_t length) {
  if (address->sa_family == AF_INET6) {
    errno = EADDRNOTAVAIL;
    return -1;
  }
  if (address->sa_family != AF_INET)
    return static_cast<int>(syscall(SYS_bind, socket, address, length));
  sockaddr_in loopback{};
  loopback.sin_family = AF_INET;
  loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return static_cast<int>(syscall(SYS_bind, socket, &loopback, sizeof loopback));
}

int listen_and_tell(int socket, int backlog) {
  sockaddr_in address{};
  socklen_t length = sizeof address;
  if (syscall(SYS_listen, socket, backlog) != 0 ||
      getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length) != 0) {
    return -1;
  }
  dprintf(STDOUT_FILENO, "listening on port %d\n", ntohs(address.sin_port));
  return 0;
}
