#include "sim/vnic/events.hpp"

#include <endian.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <tuple>
#include <utility>

#include "sim/vnic/refusal.hpp"

namespace belfry::sim::vnic {

// A socket, unlike a pipe, lets the device not wait while software's descriptor does.
Channel::Channel() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    refuse(errno, "there is no descriptor for an event channel");
  }
  reading_ = ends[0];
  writing_ = ends[1];
}

Channel::~Channel() {
  close(reading_);
  close(writing_);
}

int Channel::hand_out() const {
  const int descriptor = fcntl(reading_, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) refuse(errno, "there is no descriptor for an event channel");
  return descriptor;
}

bool Channel::send(std::span<const std::uint64_t> event) const {
  return ::send(writing_, event.data(), event.size_bytes(), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void Channel::clear() const {
  for (char first = 0; recv(reading_, &first, 1, MSG_DONTWAIT) > 0;) {
  }
}

std::uint32_t Channel::withdraw(std::uint64_t object) const {
  std::vector<std::vector<std::uint64_t>> unread;
  std::array<std::uint64_t, 2> event{};
  for (ssize_t bytes = 0; (bytes = recv(reading_, event.data(), sizeof event, MSG_DONTWAIT)) > 0;) {
    unread.emplace_back(event.begin(), event.begin() + bytes / sizeof event[0]);
  }
  std::uint32_t withdrawn = 0;
  for (const auto& other : unread) {
    if (other.front() == object) {
      ++withdrawn;
    } else {
      std::ignore = send(other);  // It has just been emptied, so they fit.
    }
  }
  return withdrawn;
}

void Events::raise(std::uint32_t type) {
  if (channel && channel->send(std::array<std::uint64_t, 2>{object, type})) ++sent;
}

void Subscribers::add(std::shared_ptr<DevxChannel> channel, FirmwareEvent event,
                      std::uint64_t cookie) {
  subscriptions_.push_back({std::move(channel), event, cookie});
}

void Subscribers::tell(FirmwareEvent event, std::uint32_t number) const {
  for (const Subscription& subscription : subscriptions_) {
    if (subscription.event != event) continue;
    // The cookie, and a 64-byte entry with the event in its second byte.
    std::array<std::uint64_t, 9> record{subscription.cookie,
                                        htobe64(static_cast<std::uint64_t>(event) << 48)};
    record.at(event == FirmwareEvent::cq_error ? 5 : 8) = htobe64(std::uint64_t{number} << 32);
    const DevxChannel& to = *subscription.channel;
    std::ignore = to.channel.send(std::span(record).first(to.omits_data ? 1 : record.size()));
  }
}

}  // namespace belfry::sim::vnic
