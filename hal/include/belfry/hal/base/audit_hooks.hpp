// Lets the simulator see, with their stated order and scope, the accesses that host threads and
// emulated lanes make to queue words. Real GPUs cannot be observed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace belfry::hal {

/// Who must see an access in order: the other posters of a queue (the threads of one GPU, or the
/// host's threads); everybody, NICs and other processors included; or only the caller's block.
enum class Scope : std::uint8_t { device, system, block };

enum class Order : std::uint8_t { relaxed, acquire };

enum class FenceKind : std::uint8_t { acquire, release, both };

enum class AtomicKind : std::uint8_t {
  load,
  store,
  exchange,
  compare_swap,
  add,
  bit_and,
  bit_or,
  bit_xor,
};

struct AtomicAccess {
  void* word;
  std::uint8_t bytes;
  AtomicKind kind;
  Order order;
  Scope scope;
  std::uint64_t operand;
  std::uint64_t expected;  ///< For compare_swap.
};

/// What a poster wrote for the NIC to read.
enum class QueueWord : std::uint8_t { wqe, dbrec, doorbell, payload };

class AuditHooks {
 public:
  virtual ~AuditHooks() = default;

  /// Makes the access, so that it and its record cannot be separated. Gives the word's old value.
  virtual std::uint64_t perform(const AtomicAccess& access) = 0;
  virtual void fence(Scope scope, FenceKind kind) = 0;
  static constexpr std::uint64_t whole_block = 0;
  /// The two halves of a barrier among the lanes in `mask` of the caller's wave, or `whole_block`.
  virtual void arrive(std::uint64_t mask) = 0;
  virtual void depart(std::uint64_t mask) = 0;

  virtual void will_write(const void* address, std::size_t bytes, QueueWord what) = 0;
  /// The caller is one of `lanes` of its wave, which store to their doorbells in one instruction.
  virtual void will_ring(const void* doorbell, std::uint64_t lanes) = 0;
  /// The caller reads something that the NIC wrote.
  virtual void will_read(const void* address, std::size_t bytes) = 0;
};

}  // namespace belfry::hal
