#include "sim/check/channel.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "hal/base/scheduler.hpp"

namespace belfry::sim::check {
namespace {

/// Records are aligned, so that an event is read where it lies.
constexpr std::size_t record_bytes(std::size_t payload_bytes) {
  return sizeof(Event) + ((payload_bytes + alignof(Event) - 1) & ~(alignof(Event) - 1));
}

}  // namespace

[[gnu::noinline]] void Channel::await_room(std::uint64_t end) {
  // Pairs with the release in receive(), after which those bytes are no longer read.
  while (end > (room_until_ = received_.load(std::memory_order_acquire) + capacity)) {
    hal::Event never;
    hal::free_running().wait(never, 0, std::chrono::microseconds{500});
  }
}

void Channel::send(const Event& event, std::span<const std::byte> payload) {
  const std::size_t payload_bytes = std::min(payload.size(), longest_payload);
  const std::scoped_lock lock(sending_);
  const std::uint64_t at = sent_.load(std::memory_order_relaxed);
  const std::uint64_t end = at + record_bytes(payload_bytes);
  if (end > room_until_) await_room(end);
  auto* record = new (&ring_[at % capacity]) Event(event);
  record->payload_bytes = static_cast<std::uint16_t>(payload_bytes);
  if (payload_bytes != 0)
    std::memcpy(static_cast<void*>(record + 1), payload.data(), payload_bytes);
  sent_.store(end, std::memory_order_release);
  // The next lock() waits for these stores, so their lines should be here by then.
  constexpr std::size_t line_bytes = 64;
  constexpr std::size_t ahead = 16 * line_bytes;
  for (std::uint64_t next = at; next < end; next += line_bytes)
    __builtin_prefetch(&ring_[(next + ahead) % capacity], /*for writing*/ 1);
}

bool Channel::receive(const Handler& handle) {
  const std::uint64_t start = received_.load(std::memory_order_relaxed);
  // Pairs with the release in send(). A part at a time, so that the PEs get room meanwhile.
  const std::uint64_t end = std::min(sent_.load(std::memory_order_acquire), start + capacity / 8);
  std::uint64_t at = start;
  while (at < end) {
    const std::byte* record = &ring_[at % capacity];
    const Event& event = *reinterpret_cast<const Event*>(record);
    handle(event, {record + sizeof event, event.payload_bytes});
    at += record_bytes(event.payload_bytes);
  }
  received_.store(at, std::memory_order_release);
  return at != start;
}

}  // namespace belfry::sim::check
