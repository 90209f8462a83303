// What a simulated NIC shows to the fabric: its keys, its queues' states and its packets in flight.
// Between processes it is shared memory, in which all zeroes means "nothing yet".
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include "hal/base/scheduler.hpp"
#include "hal/gpu/device_memory.hpp"
#include "hal/nic/nic.hpp"
#include "hal/nic/soft/gpu_copier.hpp"
#include "sim/model/indirect_key.hpp"
#include "sim/model/packet.hpp"

namespace belfry::sim {

class Receiver;
class TraceHooks;
class Withheld;

struct KeyEntry {
  /// In place of a key, which is at least 0x100: the entry is that of an IndirectKey.
  static constexpr std::uint32_t indirect = 1;

  /// 0 while the entry is unused. Stored last, with release.
  std::atomic<std::uint32_t> key;
  std::uint32_t domain;  ///< Only queues of the same protection domain may use it.
  hal::Region region;    ///< Its pointers hold in the owner's process.
};

enum class QueueState : std::uint8_t {
  absent,
  unconnected,
  receiving,  ///< It has a peer, which it answers, but it may not send yet.
  connected,
  initiator,
  target,
  failed,
};

struct QueueEntry {
  QueueState state;
  Lid peer;
  std::uint32_t peer_qpn;
};

/// A packet of this port's requester and, in time, the answer to it.
struct Frame {
  static constexpr std::uint32_t capacity = 256 << 10;
  /// Values of `holder`, besides the Lid of the responder that the frame has been sent to.
  static constexpr std::uint32_t unused = 0;
  static constexpr std::uint32_t filling = 1U << 16;
  static constexpr std::uint32_t answered = 2U << 16;

  std::atomic<std::uint32_t> holder;
  Request request;
  Response response;
  alignas(64) std::array<std::byte, capacity> payload;
};

struct PortState {
  static constexpr std::uint32_t first_qpn = 0x101;
  static constexpr std::size_t max_ports = 1 << 14;
  static constexpr std::uint32_t max_keys = 4095;

  std::uint64_t dc_key;
  // Set by injected faults.
  std::atomic<bool> link_down;
  std::atomic<bool> keys_revoked;
  /// Notified whenever the NIC's task may have something to do.
  hal::Event work;
  /// A bit for each Lid that has sent this port a frame.
  std::array<std::atomic<std::uint64_t>, max_ports / 64> callers;
  /// A key is its index here above 8 bits that change each time the entry is reused.
  std::array<KeyEntry, max_keys + 1> keys;
  std::array<std::atomic<QueueEntry>, 1 << 20> queues;
  std::array<Frame, 8> frames;

  [[nodiscard]] std::atomic<QueueEntry>* queue(std::uint32_t qpn) {
    return qpn - first_qpn < queues.size() ? &queues[qpn - first_qpn] : nullptr;
  }
};

/// Registered bytes, as a task of this process can get at them.
struct Window {
  Refusal refusal = Refusal::none;
  /// Null, with no refusal, if they are private to another process.
  std::byte* bytes = nullptr;
  hal::Processor owner{};
  bool observed = false;
  bool shares_atomics = false;
  /// Of an indirect key, how many of the bytes lie together here. 0 for any other: they all do.
  std::uint32_t piece = 0;
  Withheld* withheld = nullptr;  ///< If set, it takes the writes.
};

/// A whole region, and the address that WQEs give its start.
struct Span {
  std::span<std::byte> bytes;
  std::uint64_t address;
  hal::Processor owner;
};

/// A port, which may be another process's.
class Port {
 public:
  Port(hal::Mapping memory, bool in_this_process);

  [[nodiscard]] PortState& state() const { return *state_; }
  [[nodiscard]] hal::SharedName name() const { return memory_.name(); }

  [[nodiscard]] bool in_this_process() const { return in_this_process_; }

  /// Null if every key is taken. Storing 0 in the entry's key frees it. One caller at a time.
  KeyEntry* add_key(const hal::Region& region, std::uint32_t domain);
  /// Checks the key, its domain, the bounds and, unless it is null, that the region grants `right`.
  Window open(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
              bool hal::Access::* right, std::uint32_t domain);
  /// Calls `use(window, bytes)` for each piece of the range in turn, up to any that is refused.
  template <class Use>
  Refusal for_each_piece(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
                         bool hal::Access::* right, std::uint32_t domain, Use use) {
    while (bytes != 0) {
      const Window window = open(key, address, bytes, right, domain);
      if (window.refusal != Refusal::none) return window.refusal;
      const std::uint64_t together = window.piece != 0 ? window.piece : bytes;
      use(window, together);
      address += together;
      bytes -= together;
    }
    return Refusal::none;
  }

  // Indirect keys are private to the port's process, whose owner keeps changes apart from requests.

  /// Gives it an index above its low 8 bits. Null if every key is taken.
  IndirectKey* add_indirect_key(IndirectKey key);
  void remove_indirect_key(const IndirectKey& key);
  /// The one that has this key's index, if any.
  IndirectKey* indirect_key(std::uint32_t key);
  /// One of them has been bound, changed or invalidated.
  void note_change(const IndirectKey& key) const;
  void trace_indirect_keys(TraceHooks* hooks) { trace_hooks_ = hooks; }

  /// The key's region, if peers may write to it and this process's stores or GPU reach it.
  std::optional<Span> writable_span(std::uint32_t key);
  /// Lets writable_span() give regions of another process's GPU memory. Call it before any request.
  void set_gpu_view(const hal::GpuView& view) { gpu_view_ = view; }

  /// By QP number. Its owner keeps changes apart from requests. A queue that has no receiver allows
  /// whatever a key of domain 0 does, and takes no sends.
  [[nodiscard]] std::unordered_map<std::uint32_t, Receiver*>& receivers() { return receivers_; }

  /// What holds back the writes to an emulated GPU's memory, if anything. Set before any key is.
  [[nodiscard]] std::shared_ptr<Withheld>& withheld() { return withheld_; }
  /// That, if it serves the region.
  [[nodiscard]] Withheld* withheld_for(const hal::Region& region) const {
    return region.owner.calls != nullptr && region.owner.calls->emulated ? withheld_.get()
                                                                         : nullptr;
  }

  /// For requests that copy within the GPU of this port's PE. It is null until it is made, once.
  [[nodiscard]] hal::GpuCopier* gpu_copier() const { return ready_copier_; }
  void make_gpu_copier(const hal::Processor& gpu) {
    copier_ = std::make_unique<hal::GpuCopier>(gpu);
    ready_copier_ = copier_.get();
  }

  /// Held while a word of GPU memory is read, changed and written back.
  [[nodiscard]] std::mutex& atomic_unit() { return atomic_unit_; }

 private:
  /// 0 if every key is taken.
  std::uint32_t take_key();
  [[gnu::cold]] Window open_indirect(std::uint32_t key, std::uint64_t address, std::uint64_t bytes,
                                     bool hal::Access::* right, std::uint32_t domain);
  std::byte* map_region(std::uint32_t key, const hal::Region& region);

  hal::Mapping memory_;
  PortState* state_;
  bool in_this_process_;
  std::uint32_t next_key_ = 0;
  std::unordered_map<std::uint32_t, Receiver*> receivers_;
  std::map<std::uint32_t, IndirectKey> indirect_keys_;  ///< By index.
  TraceHooks* trace_hooks_ = nullptr;
  std::shared_ptr<Withheld> withheld_;
  hal::GpuView gpu_view_;
  std::unique_ptr<hal::GpuCopier> copier_;
  std::atomic<hal::GpuCopier*> ready_copier_{nullptr};
  std::mutex atomic_unit_;
  std::mutex mutex_;
  /// Another process's regions, by key. None is ever removed.
  using Mapped = std::map<std::uint32_t, hal::Mapping>;
  Mapped mapped_;
  /// Those that were last used, by their keys' indices, which are read with no lock.
  std::array<std::atomic<const Mapped::value_type*>, 64> recent_{};
};

/// Copies as a NIC would: an aligned word arrives whole, and after everything before it.
void move_bytes(const Window& to, const Window& from, std::size_t bytes);
void move_on_host(std::byte* to, const std::byte* from, std::size_t bytes);

}  // namespace belfry::sim
