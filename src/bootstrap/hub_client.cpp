#include "src/bootstrap/hub_client.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace belfry::launch {
namespace {

/// For lose_session(), after a send or a receive has failed.
int session_error() { return errno == EPIPE || errno == ECONNRESET ? 0 : errno; }

}  // namespace

HubClient::HubClient(Placement placement) : placement_(placement) { buffer_stdout_by_line(); }

int HubClient::ask_to_join(int control, std::span<const std::byte> opening) {
  auto [ours, theirs] = socket_pair(SOCK_STREAM);
  session_ = std::move(ours);
  send(opening, {});
  return send_join(control, theirs.get());
}

void HubClient::await_welcome(std::chrono::milliseconds limit) {
  std::array<std::byte, 1> welcome{};
  receive(welcome);
  timer_ = time_limit(*this, limit);
}

std::vector<std::byte> HubClient::allgather(std::span<const std::byte> mine) {
  if (is_forked_copy()) throw forked_copy_error(placement_.rank);
  const std::scoped_lock lock(session_mutex_);
  if (left_) throw Error(fmt::format("PE {} has already left its job", placement_.rank));
  const GatherSize size = mine.size();
  send(std::as_bytes(std::span(&size, 1)), mine);
  std::vector<std::byte> all(mine.size() * placement_.size + 1);
  receive(all);
  all.pop_back();
  return all;
}

void HubClient::leave() {
  if (is_forked_copy()) return;
  const std::scoped_lock lock(session_mutex_);
  if (left_) return;
  timer_.reset();
  left_ = true;
  part();
  session_ = {};
}

// One call for both parts, so that a small allgather wakes the launcher once.
void HubClient::send(std::span<const std::byte> head, std::span<const std::byte> body) {
  while (!head.empty() || !body.empty()) {
    std::array parts{iovec{const_cast<std::byte*>(head.data()), head.size()},
                     iovec{const_cast<std::byte*>(body.data()), body.size()}};
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(session_.get(), &message, MSG_NOSIGNAL));
    if (sent < 0) lose_session(session_error());
    const std::size_t of_head = std::min<std::size_t>(sent, head.size());
    head = head.subspan(of_head);
    body = body.subspan(sent - of_head);
  }
}

void HubClient::receive(std::span<std::byte> bytes) {
  if (!receive_all(session_.get(), bytes)) lose_session(session_error());
}

}  // namespace belfry::launch
