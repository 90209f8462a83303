// What the two targets on the NIC model share.
#pragma once

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "sim/model/connection.hpp"
#include "sim/model/manual_scheduler.hpp"
#include "tests/fuzz/target.hpp"

namespace belfry::fuzz {

inline sim::Options choose_options(Choices& choices) {
  sim::Options options;
  const auto bits = choices.any<std::uint8_t>();
  options.audit = (bits & 1) != 0;
  options.roce = (bits & 2) != 0;
  options.big_endian_replies = (bits & 4) != 0;
  options.packets_only = (bits & 8) != 0;
  options.queue_order = (bits & 16) != 0;
  if ((bits & 32) != 0) options.seed = choices.any<std::uint16_t>();
  if ((bits & 64) != 0) options.max_message = 8 + choices.below(256);
  // The widths of a WQE's index, a ticket, a CQ's record, a WQEBB count and a Position.
  if ((bits & 128) != 0) {
    options.first_count =
        (std::uint64_t{1} << choices.one_of({16, 23, 24, 32, 40})) - choices.below(16);
  }
  return options;
}

inline hal::QueueRequest choose_queue(Choices& choices) {
  return {.type = choices.one_of({hal::QueueType::rc, hal::QueueType::dci}),
          .depth = choices.one_of<std::uint32_t>({8, 2, 4, 32})};
}

/// Registered memory between guards. The address sanitizer reports any access to them, and
/// guards_hold() any store that it could not see.
class GuardedRegion {
 public:
  GuardedRegion(sim::Nic& nic, std::uint64_t at, std::size_t size, hal::Access access)
      : address(at), store_(size + 2 * guard_bytes, guard) {
    for (std::size_t i = 0; i < size; ++i) bytes()[i] = static_cast<std::byte>(i * 7 + (at >> 12));
    expected.assign(bytes().begin(), bytes().end());
    registration_ = nic.register_memory({.bytes = bytes(), .address = address, .access = access});
    key = registration_->rkey();
    poison();
  }
  ~GuardedRegion() { ASAN_UNPOISON_MEMORY_REGION(store_.data(), store_.size()); }
  GuardedRegion(const GuardedRegion&) = delete;
  GuardedRegion& operator=(const GuardedRegion&) = delete;

  std::span<std::byte> bytes() {
    return {store_.data() + guard_bytes, store_.size() - 2 * guard_bytes};
  }

  /// From now on, all of it is a guard.
  void deregister() {
    registration_.reset();
    ASAN_UNPOISON_MEMORY_REGION(store_.data(), store_.size());
    std::ranges::fill(store_, guard);
    poison();
  }

  bool guards_hold() {
    ASAN_UNPOISON_MEMORY_REGION(store_.data(), store_.size());
    const std::span<const std::byte> all = store_;
    const auto untouched = [](std::span<const std::byte> part) {
      return std::ranges::all_of(part, [](std::byte byte) { return byte == guard; });
    };
    const bool hold = untouched(all.first(guard_bytes)) &&
                      untouched(all.last(registration_ ? guard_bytes : all.size()));
    poison();
    return hold;
  }

  [[nodiscard]] bool is_registered() const { return registration_ != nullptr; }
  bool is_as_expected() { return std::ranges::equal(bytes(), expected); }

  std::uint64_t address;
  std::uint32_t key = 0;
  /// The plain memory that it is compared with.
  std::vector<std::byte> expected;

 private:
  static constexpr std::size_t guard_bytes = 32;
  static constexpr std::byte guard{0xa5};

  void poison() {
    ASAN_POISON_MEMORY_REGION(store_.data(), store_.size());
    if (registration_) ASAN_UNPOISON_MEMORY_REGION(bytes().data(), bytes().size());
  }

  std::vector<std::byte> store_;
  std::unique_ptr<hal::Registration> registration_;
};

}  // namespace belfry::fuzz
