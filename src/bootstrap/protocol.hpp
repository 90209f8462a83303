// What a PE and its Hub say to each other, over two sockets.
//
// The control socket, which under `belfry run` is inherited through any wrapper, carries notices to
// the hub. Each is one packet, so any thread can end the job without a lock, whatever the others
// are sending.
//
// The session socket is made by the process that joins, and its other end travels with the join
// notice. No wrapper holds it, so it closes when the real PE dies. The hub answers the join on
// it with one byte. After that it carries allgathers: a GatherSize and that many bytes one way, and
// everybody's bytes and one more, so that even an empty answer is seen, the other way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "hal/base/descriptor.hpp"

namespace belfry::launch {

using hal::checked;
using hal::Descriptor;

using GatherSize = std::uint64_t;

/// The most that all PEs together may give to one allgather, in bytes.
inline constexpr GatherSize gather_limit = GatherSize{1} << 30;

inline constexpr int failure_status = 1;
inline constexpr int timeout_status = 124;

enum class NoticeKind : std::uint8_t { join, leave, end, garbled, closed };

struct Notice {
  NoticeKind kind = NoticeKind::garbled;
  int status = 0;
  std::string cause;
  Descriptor session;
};

/// Two connected local sockets that close on exec. `type` is SOCK_STREAM or SOCK_SEQPACKET.
std::pair<Descriptor, Descriptor> socket_pair(int type);

// These allocate nothing, and give -1 with errno set if they fail.
int send_join(int control, int session);
int send_leave(int control);
int send_end(int control, int status, std::string_view cause);

// For a session. These block, and give false if the socket closes or fails first.
bool send_all(int session, std::span<const std::byte> bytes);
/// On failure errno has the cause, which is ECONNRESET if the other end has hung up.
bool receive_all(int session, std::span<std::byte> bytes);

/// Does not block: empty if no notice is waiting.
std::optional<Notice> receive_notice(int control);

}  // namespace belfry::launch
