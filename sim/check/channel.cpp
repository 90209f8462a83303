#include "sim/check/channel.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "hal/base/scheduler.hpp"

namespace belfry::sim::check {

void Channel::write(std::uint64_t at, std::span<const std::byte> bytes) {
  const std::size_t head = std::min(bytes.size(), capacity - at % capacity);
  std::copy_n(bytes.begin(), head, ring_.begin() + at % capacity);
  std::copy(bytes.begin() + head, bytes.end(), ring_.begin());
}

void Channel::read(std::uint64_t at, std::span<std::byte> bytes) const {
  const std::size_t head = std::min(bytes.size(), capacity - at % capacity);
  std::copy_n(ring_.begin() + at % capacity, head, bytes.begin());
  std::copy_n(ring_.begin(), bytes.size() - head, bytes.begin() + head);
}

void Channel::send(Event event, std::span<const std::byte> payload) {
  payload = payload.first(std::min<std::size_t>(payload.size(), UINT16_MAX));
  event.payload_bytes = static_cast<std::uint16_t>(payload.size());
  std::uint32_t attempt = 0;
  while (sending_.exchange(true, std::memory_order_acquire)) hal::free_running().pause(attempt++);
  const std::uint64_t at = sent_.load(std::memory_order_relaxed);
  const std::uint64_t end = at + sizeof event + payload.size();
  while (end - received_.load(std::memory_order_acquire) > capacity) {
    hal::Event never;
    hal::free_running().wait(never, 0, std::chrono::microseconds{500});
  }
  write(at, std::as_bytes(std::span(&event, 1)));
  write(at + sizeof event, payload);
  sent_.store(end, std::memory_order_release);
  sending_.store(false, std::memory_order_release);
}

bool Channel::receive(const Handler& handle) {
  const std::uint64_t end = sent_.load(std::memory_order_acquire);
  std::uint64_t at = received_.load(std::memory_order_relaxed);
  if (at == end) return false;
  std::vector<std::byte> payload;
  while (at < end) {
    Event event{};
    read(at, std::as_writable_bytes(std::span(&event, 1)));
    payload.resize(event.payload_bytes);
    read(at + sizeof event, payload);
    at += sizeof event + payload.size();
    received_.store(at, std::memory_order_release);
    handle(event, payload);
  }
  return true;
}

}  // namespace belfry::sim::check
