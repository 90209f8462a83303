// Two simulated NICs with one bare queue pair between them, and WQEs written by hand.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "hal/nic/soft/decoder.hpp"
#include "sim/model/nic.hpp"

namespace belfry::test {

/// A WQE, or part of one, as big-endian 32-bit words: the way that it reads in a hex dump.
using Words = std::vector<std::uint32_t>;

Words operator+(Words front, const Words& back);
/// Segments. Every address here fits in 32 bits.
Words remote(std::uint32_t address, std::uint32_t key);
Words data(std::uint32_t bytes, std::uint32_t key, std::uint32_t address);

constexpr std::uint32_t local_address = 0x10000000;
constexpr std::uint32_t lkey = 0x15a;
constexpr std::uint32_t remote_address = 0x20000000;
constexpr std::uint32_t rkey = 0x25a;

/// The opmod and opcode, in their places in a WQE's first word.
enum class Op : std::uint32_t {
  nop = 0x00,
  send_and_invalidate = 0x01,
  write = 0x08,
  send = 0x0a,
  read = 0x10,
  compare_swap = 0x11,
  fetch_add = 0x12,
  dump = 0x23,
  masked_swap_4 = 0x08000014,
  masked_add_4 = 0x08000015,
  masked_add_8 = 0x09000015,
};

enum class Signalled : std::uint8_t { no, yes };

/// A CQE, read by byte offset.
struct Completion {
  std::uint32_t bytes;
  hal::Syndrome syndrome;
  std::uint8_t opcode;
  std::uint32_t qpn;
  std::uint16_t index;
  int kind;
  int owner;
};

struct Setup {
  sim::Options options{};
  hal::QueueType type = hal::QueueType::rc;
  std::uint32_t depth = 8;
  bool ignore_overrun = true;
  bool connected = true;
  std::size_t bytes = 4096;  ///< Of each region.
  hal::Access local_access = hal::Access::local();
  hal::Access remote_access = hal::Access::all();
  hal::Processor gpu{};  ///< It has both regions, and posts.
  /// Each NIC has a fabric of its own, as it has in a process of its own.
  bool apart = false;
};

/// PE 1 sends to PE 0, whose Lid is 1. Keys and numbers come out as in a capture from libmlx5: the
/// RC queue pair is 0x101, the DCT 0x103 and the DC initiator 0x104.
class Bench {
  // These come first because the NICs use them.
  std::mutex mutex_;
  std::string reports_;

  void note(const std::string& cause);

 public:
  explicit Bench(const Setup& setup = {});
  ~Bench();
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;

  /// A whole WQE for the next free WQEBB. On DC, `body` starts with the address vector.
  [[nodiscard]] Words wqe(Op op, const Words& body, Signalled signalled = Signalled::yes) const;
  /// Copies a WQE to the next free WQEBB, and tells nobody.
  void place(const Words& wqe);
  void set_dbrec(std::uint64_t wqebbs) const;
  void ring_with(std::uint32_t first_word, std::uint32_t second_word) const;
  /// Record and doorbell, for all that has been placed.
  void ring() const;
  void post(const Words& wqe);
  /// Posts it and awaits the next CQE.
  Completion run(const Words& wqe);

  /// The next CQE, if it has been written.
  std::optional<Completion> poll();
  /// Fails the test if none comes.
  Completion await();

  /// Everything that either NIC has reported, a line each.
  std::string reports();
  /// Whether both regions still hold what they were filled with.
  [[nodiscard]] bool untouched() const;

  template <class T>
  static T read(const std::vector<std::uint8_t>& memory, std::size_t offset) {
    T value;
    std::memcpy(&value, &memory.at(offset), sizeof value);
    return value;
  }
  template <class T>
  static void write(std::vector<std::uint8_t>& memory, std::size_t offset, T value) {
    std::memcpy(&memory.at(offset), &value, sizeof value);
  }

  std::shared_ptr<sim::Fabric> fabric;
  /// Seeded noise at first.
  std::vector<std::uint8_t> local;
  std::vector<std::uint8_t> target;
  sim::Nic sender;
  sim::Nic receiver;
  std::unique_ptr<hal::Registration> local_registration;
  std::unique_ptr<hal::Registration> first_registration;
  std::unique_ptr<hal::Registration> target_registration;
  std::unique_ptr<hal::QueueSet> sender_queues;
  std::unique_ptr<hal::QueueSet> receiver_queues;
  std::unique_ptr<hal::QueueSet> initiators;
  hal::QueuePair pair{};
  std::uint64_t next_wqebb;
  std::uint64_t next_completion;
};

/// For CHECK, so that a failure shows both texts.
struct Mentioning {
  std::string part;

  friend bool operator==(const std::string& text, const Mentioning& wanted) {
    return text.find(wanted.part) != std::string::npos;
  }
  friend std::ostream& operator<<(std::ostream& out, const Mentioning& wanted) {
    return out << "..." << wanted.part << "...";
  }
};

}  // namespace belfry::test
