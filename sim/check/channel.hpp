// Carries events from all the PEs to `belfry check`, through a ring in memory that they share. So
// the analysis runs beside the job, and outlives a PE that crashes.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "sim/check/event.hpp"
#include "sim/check/spin_lock.hpp"

namespace belfry::sim::check {

/// All zeroes is an empty one.
class Channel {
 public:
  static constexpr std::size_t longest_payload = UINT16_MAX;

  /// Waits for room. Any thread may call it, though under a seed only one ever does at a time.
  void send(const Event& event, std::span<const std::byte> payload);

  using Handler = std::function<void(const Event&, std::span<const std::byte> payload)>;
  /// Takes some of the events that have been sent. Gives whether there were any.
  bool receive(const Handler& handle);

  /// Steps of one thread, with nothing else happening, that make a probable hang. 0: never.
  std::uint64_t spin_limit;
  /// Counts the events that could end somebody's spin.
  alignas(64) std::atomic<std::uint64_t> activity;
  /// Counts the steps of loops that only load, but whose variables keep changing.
  std::atomic<std::uint64_t> moving_steps;
  /// How many jobs there have been besides the launcher's.
  std::atomic<std::uint32_t> later_jobs;

 private:
  static constexpr std::size_t capacity = std::size_t{4} << 20;

  void await_room(std::uint64_t end);

  // The senders write these three, and the receiver the next. Positions count bytes for ever.
  SpinLock sending_;
  std::uint64_t room_until_;
  alignas(64) std::atomic<std::uint64_t> sent_;
  alignas(64) std::atomic<std::uint64_t> received_;
  /// A record that starts near the end runs on past `capacity`, and so is never split.
  alignas(64) std::array<std::byte, capacity + sizeof(Event) + longest_payload> ring_;
};

}  // namespace belfry::sim::check
