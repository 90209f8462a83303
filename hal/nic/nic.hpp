// What the library asks of a NIC at set-up. After that it uses only the memory that a QueuePair
// describes.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <belfry/hal/base/audit_hooks.hpp>
#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/hal/nic/mlx5.hpp>
#include <belfry/hal/nic/queue_pair.hpp>

#include "hal/gpu/device_memory.hpp"

namespace belfry::hal {

/// A reliable connection to one peer, or a DC initiator, whose WQEs each name their peer.
/// Belfry posts to the first two. The virtual device has the others too.
enum class QueueType : std::uint8_t { rc, dci, ud, uc, xrc };

struct Access {
  bool local_write = false;
  bool remote_read = false;
  bool remote_write = false;
  bool remote_atomic = false;

  static constexpr Access local() { return {.local_write = true}; }
  static constexpr Access all() { return {true, true, true, true}; }
};

struct Region {
  std::span<std::byte> bytes;
  /// What WQEs call the first byte. Callers choose it, so that it is the same in every run.
  std::uint64_t address = 0;
  Access access;
  /// Whose memory it is, if the host cannot follow `bytes`.
  Processor owner{};
  /// Kernels use their own atomics on this GPU memory, and the NIC's must be atomic against them.
  bool shares_atomics = false;
  /// Where other processes can map it, if they can.
  SharedName shared{};
  std::size_t shared_offset = 0;
  /// It holds reply buffers or staging buffers, whose use an audit follows.
  bool observed = false;
  /// The program may never use it, so a NIC that cannot pin it should serve it slowly if it can.
  bool may_be_staged = false;
  /// A write through its keys may pass earlier writes on the bus. See NicTraits::relaxes_ordering.
  bool relaxed = false;
};

/// GPU memory of another process, which this one has opened.
struct GpuView {
  std::uintptr_t theirs = 0;  ///< Its address in that process.
  std::span<std::byte> ours{};
  Processor gpu{};  ///< The GPU that reaches `ours`.
};

/// The keys work for as long as this lives.
class Registration {
 public:
  virtual ~Registration() = default;
  [[nodiscard]] virtual std::uint32_t lkey() const = 0;
  [[nodiscard]] virtual std::uint32_t rkey() const = 0;
};

struct QueueRequest {
  QueueType type = QueueType::rc;
  std::uint32_t count = 1;
  std::uint32_t depth = 0;
  /// Who will post.
  Processor poster{};
  /// The rings, records and CQs belong in the memory of the poster, which is a GPU.
  bool in_gpu = false;
  /// The NIC overwrites CQEs without looking at the CQ's doorbell record.
  bool ignore_overrun = true;
  /// Its error completions go to the ErrorSink. Otherwise the NIC may leave them to the poster.
  bool watched = true;
};

/// Queue pairs that were made together, each with a completion queue of its own.
class QueueSet {
 public:
  virtual ~QueueSet() = default;
  [[nodiscard]] virtual QueuePair pair(std::uint32_t index) const = 0;
  /// For peers. A NIC may put off most of a pair's cost until pair() is called for it.
  [[nodiscard]] virtual std::uint32_t number(std::uint32_t index) const { return pair(index).qpn; }
  /// Makes an RC queue pair ready to send. A DC initiator already is.
  virtual void connect(std::uint32_t index, int peer, std::uint32_t peer_number) = 0;
};

struct NicTraits {
  /// The most bytes that one WQE may move.
  std::uint64_t max_message = 0;
  /// The segments of a DC address vector: 1 for the compact form, 3 for the full one.
  std::uint32_t address_segments = 0;
  /// Whether 8-byte atomic replies are big-endian, as 4-byte ones always are.
  bool big_endian_replies = false;
  /// The WQEBBs and completions that a new queue counts as already done.
  std::uint64_t first_count = 0;
  /// Who must be shown the accesses of posters that run on the host's processor, if anybody.
  AuditHooks* audit_hooks = nullptr;
  /// There is a device behind it, which start-up tests.
  bool real = false;
  /// It honours Region::shares_atomics.
  bool shares_atomics = true;
  /// Kernels see what it wrote to GPU memory only after a DUMP of that memory.
  bool needs_flush = false;
  /// Region::relaxed can make it faster.
  bool relaxes_ordering = false;
  /// It has a use for view_gpu_memory().
  bool takes_gpu_views = false;
  /// Every RC queue pair takes memory and cache of a card, whether or not it is used.
  bool costly_queues = false;
  /// For how long it sends to a peer that does not answer.
  std::chrono::milliseconds patience{};
};

/// Receives the description of an error that the NIC found, whether or not anybody polls for it.
/// Any task may call it.
using ErrorSink = std::function<void(const std::string& cause)>;

/// Registrations and queues must not outlive their NIC.
class Nic {
 public:
  virtual ~Nic() = default;

  [[nodiscard]] virtual NicTraits traits() const = 0;

  /// What peers need in order to reach this NIC. It has the same size on every PE.
  virtual std::vector<std::byte> address() = 0;
  /// If the NIC has a queue pair of its own to each PE, their numbers in rank order. It then needs
  /// those of the other ends before set_peers(). In the address they would make it grow with the
  /// job.
  [[nodiscard]] virtual std::vector<std::uint32_t> link_numbers() const { return {}; }
  virtual void take_link_numbers(std::span<const std::uint32_t> /*theirs*/) {}
  /// Takes every PE's address, in rank order.
  virtual void set_peers(std::span<const std::byte> addresses) = 0;
  [[nodiscard]] virtual mlx5::AddressVector address_vector(int peer) const = 0;

  virtual std::unique_ptr<Registration> register_memory(const Region& region) = 0;
  /// Lets a software NIC write to a peer's GPU memory without that peer's help. Call it after
  /// set_peers(), and keep the memory open until the NIC has stopped.
  virtual void view_gpu_memory(int /*peer*/, const GpuView& /*view*/) {}
  virtual std::unique_ptr<QueueSet> create_queues(const QueueRequest& request) = 0;

  /// While this is on, a peer that stops answering is an error even if nothing is sent to it. It is
  /// on only while every PE's NIC has met its peers and has yet to stop.
  virtual void watch_peers(bool /*on*/) {}
  /// A poster has met an error completion. The ErrorSink gets it before this returns, if it can be
  /// found.
  virtual void report_errors() {}

  /// From its return on, the NIC starts no further work.
  virtual void stop() = 0;
};

}  // namespace belfry::hal
