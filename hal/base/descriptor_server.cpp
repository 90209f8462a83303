#include "hal/base/descriptor_server.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <utility>

namespace belfry::hal {
namespace {

Descriptor open_unix_socket() {
  return Descriptor(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket"));
}

bool leads_to_this_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

/// A message of one byte, with room for one descriptor.
struct DescriptorMessage {
  DescriptorMessage() {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  DescriptorMessage(const DescriptorMessage&) = delete;
  DescriptorMessage& operator=(const DescriptorMessage&) = delete;

  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

DescriptorServer::DescriptorServer(Descriptor served)
    : served_(std::move(served)), listener_(open_unix_socket()) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  checked(bind(listener_.get(), generic, sizeof address.sun_family), "name a socket");
  checked(getsockname(listener_.get(), generic, &size), "name a socket");
  checked(listen(listener_.get(), SOMAXCONN), "listen on a socket");
  std::copy_n(&address.sun_path[1], name_.size(), name_.begin());
  thread_ =
      free_running().spawn("belfry-share", {.scheduler = &free_running()}, [this] { serve(); });
}

DescriptorServer::~DescriptorServer() { shutdown(listener_.get(), SHUT_RDWR); }

void DescriptorServer::serve() const {
  const OwnCalls own;
  for (;;) {
    const Descriptor caller(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!caller && (errno == EINTR || errno == ECONNABORTED)) continue;
    if (!caller) break;
    if (!leads_to_this_user(caller)) continue;
    DescriptorMessage message;
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    const int number = served_.get();
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
    sendmsg(caller.get(), &message.header, MSG_NOSIGNAL);
  }
  // Later callers are then refused, and do not wait.
  shutdown(listener_.get(), SHUT_RDWR);
}

Descriptor DescriptorServer::fetch(const Name& name) {
  const OwnCalls own;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::ranges::copy(name, &address.sun_path[1]);
  const Descriptor server = open_unix_socket();
  constexpr socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + sizeof name;
  checked(TEMP_FAILURE_RETRY(connect(server.get(), reinterpret_cast<sockaddr*>(&address), size)),
          "reach the process that shares its memory");
  // A server that could not accept leaves its callers waiting.
  constexpr timeval patience{.tv_sec = 60, .tv_usec = 0};
  setsockopt(server.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  DescriptorMessage message;
  const cmsghdr* rights = nullptr;
  if (leads_to_this_user(server) &&
      TEMP_FAILURE_RETRY(recvmsg(server.get(), &message.header, MSG_CMSG_CLOEXEC)) == 1) {
    rights = CMSG_FIRSTHDR(&message.header);
  }
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) {
    throw Error(
        "another process did not pass on its memory; run all PEs as one user, and check `ulimit "
        "-n`");
  }
  int number = -1;
  std::memcpy(&number, CMSG_DATA(rights), sizeof number);
  return Descriptor(number);
}

}  // namespace belfry::hal
