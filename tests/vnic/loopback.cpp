// Preloaded into the stock test programs, whose servers would listen on every address. It binds
// them to a free port of 127.0.0.1 instead, and prints which once they listen.
#include <dlfcn.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

int bind_to_loopback(int socket, const sockaddr* address, socklen_t length) asm("bind");
int listen_and_tell(int socket, int backlog) asm("listen");
int list_interfaces(ifaddrs** list) asm("getifaddrs");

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
  // Any other socket is that of the virtual device's rdma_cm, whose ports are the fabric's own.
  dprintf(STDOUT_FILENO, "listening on port %d\n",
          address.sin_family == AF_INET ? ntohs(address.sin_port) : 0);
  return 0;
}

// libfabric passes over loopback interfaces, and a test's namespace has no other.
int list_interfaces(ifaddrs** list) {
  const int result =
      reinterpret_cast<decltype(&list_interfaces)>(dlsym(RTLD_NEXT, "getifaddrs"))(list);
  for (ifaddrs* each = result == 0 ? *list : nullptr; each != nullptr; each = each->ifa_next) {
    if (std::strcmp(each->ifa_name, "lo:1") == 0) each->ifa_flags &= ~IFF_LOOPBACK;
  }
  return result;
}
