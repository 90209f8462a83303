#include "src/bootstrap/protocol.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace belfry::launch {
namespace {

/// Changes with the protocol, since a program may be linked with another Belfry than the launcher.
constexpr std::array<char, 6> notice_mark{'b', 'e', 'l', 'f', 'r', '1'};
constexpr std::size_t longest_cause = 16 << 10;

struct NoticeHeader {
  std::array<char, 6> mark = notice_mark;
  NoticeKind kind = NoticeKind::garbled;
  std::uint8_t status = 0;
};

struct alignas(cmsghdr) Attachment {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

int send_notice(int control, NoticeHeader header, std::string_view cause, int attached) {
  cause = cause.substr(0, longest_cause);
  std::array parts{iovec{&header, sizeof header},
                   iovec{const_cast<char*>(cause.data()), cause.size()}};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  Attachment attachment;
  if (attached >= 0) {
    message.msg_control = &attachment;
    message.msg_controllen = sizeof attachment;
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof attached);
    std::memcpy(CMSG_DATA(rights), &attached, sizeof attached);
  }
  return static_cast<int>(TEMP_FAILURE_RETRY(sendmsg(control, &message, MSG_NOSIGNAL)));
}

}  // namespace

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int send_join(int control, int session) {
  return send_notice(control, {.kind = NoticeKind::join}, {}, session);
}

int send_leave(int control) { return send_notice(control, {.kind = NoticeKind::leave}, {}, -1); }

int send_end(int control, int status, std::string_view cause) {
  return send_notice(
      control, {.kind = NoticeKind::end, .status = static_cast<std::uint8_t>(status)}, cause, -1);
}

bool send_all(int session, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(session, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    bytes = bytes.subspan(sent);
  }
  return true;
}

bool receive_all(int session, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t got = TEMP_FAILURE_RETRY(recv(session, bytes.data(), bytes.size(), MSG_WAITALL));
    if (got == 0) errno = ECONNRESET;
    if (got <= 0) return false;
    bytes = bytes.subspan(got);
  }
  return true;
}

std::optional<Notice> receive_notice(int control) {
  NoticeHeader header;
  std::array<char, longest_cause> cause;
  std::array parts{iovec{&header, sizeof header}, iovec{cause.data(), cause.size()}};
  Attachment attachment;
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  message.msg_control = &attachment;
  message.msg_controllen = sizeof attachment;
  const ssize_t size =
      TEMP_FAILURE_RETRY(recvmsg(control, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
  if (size < 0 && errno == EAGAIN) return std::nullopt;

  Notice notice;
  if (size <= 0) {
    notice.kind = NoticeKind::closed;
    return notice;
  }
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message); rights && rights->cmsg_type == SCM_RIGHTS) {
    int attached = -1;
    std::memcpy(&attached, CMSG_DATA(rights), sizeof attached);
    notice.session = Descriptor(attached);
  }
  const bool whole = static_cast<std::size_t>(size) >= sizeof header &&
                     (header.kind != NoticeKind::join || notice.session);
  if (whole && header.mark == notice_mark && header.kind < NoticeKind::garbled) {
    notice.kind = header.kind;
    notice.status = header.status;
    notice.cause.assign(cause.data(), size - sizeof header);
  }
  return notice;
}

}  // namespace belfry::launch
