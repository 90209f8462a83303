// What the kernel and the firmware keep for a process. An object shares ownership of those that it
// depends on, which is how they are known to be busy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "hal/base/mapping.hpp"
#include "sim/model/completion_queue.hpp"
#include "sim/model/port.hpp"
#include "sim/model/receive_ring.hpp"
#include "sim/vnic/process_memory.hpp"

namespace belfry::sim::vnic {

class Device;

class Object {
 public:
  Object() = default;
  virtual ~Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  /// Does what has become possible. Gives whether software has been heard from.
  virtual bool step() { return false; }
};

/// Bytes at an address of the process, or at an offset in a dma-buf.
struct Source {
  std::uint64_t start;
  std::uint64_t bytes;
  std::optional<int> dma_buf{};
};

/// Memory that the device holds on to. The host's counts against the process's limit.
class Pin final : public Object {
 public:
  static constexpr const char* kind = "umem";

  /// `page_sizes` has a bit for each size that software lets the device choose.
  Pin(Device& device, const Source& source, bool writable, std::uint64_t page_sizes = ~0ULL);
  ~Pin() override;

  [[nodiscard]] std::span<std::byte> bytes() const { return memory_.bytes; }
  [[nodiscard]] const hal::Processor& owner() const { return memory_.owner; }
  /// Such as "host memory".
  [[nodiscard]] const char* whereabouts() const;
  [[nodiscard]] bool writable() const { return writable_; }
  /// The size of the pages by which the device knows it.
  [[nodiscard]] std::uint64_t page_bytes() const { return page_bytes_; }

 private:
  Device* device_;
  Pinned memory_;
  std::uint64_t page_bytes_;
  std::uint64_t pages_ = 0;
  bool writable_;
};

/// A ring or a doorbell record.
struct Place {
  std::shared_ptr<Pin> pin;
  std::byte* bytes = nullptr;

  static Place within(std::shared_ptr<Pin> pin, std::uint64_t offset, std::uint64_t bytes,
                      std::size_t alignment);
  /// A ring that a firmware command names.
  static Place in_umem(std::shared_ptr<Pin> umem, std::uint64_t offset, std::uint64_t bytes);
  static Place ring(Device& device, std::uint64_t address, std::uint64_t bytes);
  static Place dbrec(Device& device, std::uint64_t address);

  /// For what the device reads in place.
  void require_in_host(const char* what) const;
  [[nodiscard]] std::uint32_t* words() const { return reinterpret_cast<std::uint32_t*>(bytes); }
};

constexpr std::size_t dbrec_bytes = 8;

/// A descriptor from which software reads events: records that start with an object's address.
class Channel {
 public:
  Channel();
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// A new descriptor, for software to own.
  [[nodiscard]] int hand_out() const;
  /// Gives false if it is full.
  [[nodiscard]] bool send(std::span<const std::uint64_t> event) const;
  /// Takes back an object's unread events, and counts them.
  [[nodiscard]] std::uint32_t withdraw(std::uint64_t object) const;

 private:
  int reading_ = -1;
  int writing_ = -1;
};

/// The events of one object. Software waits to have acknowledged all that it has read.
struct Events {
  std::shared_ptr<Channel> channel;  ///< Null: nobody listens.
  std::uint64_t object = 0;
  std::uint32_t sent = 0;

  /// Sends an asynchronous event, an ibv_event_type.
  void raise(std::uint32_t type);
  /// Gives how many software has read.
  [[nodiscard]] std::uint32_t finish() const {
    return sent == 0 ? 0 : sent - channel->withdraw(object);
  }
};

struct Domain final : Object {
  static constexpr const char* kind = "protection domain";
  explicit Domain(std::uint32_t pdn) : number(pdn) {}
  std::uint32_t number;
};

struct AddressHandle final : Object {
  static constexpr const char* kind = "address handle";
  explicit AddressHandle(std::shared_ptr<Domain> owner) : domain(std::move(owner)) {}
  std::shared_ptr<Domain> domain;
};

class Key final : public Object {
 public:
  static constexpr const char* kind = "memory region";

  Key(Device& device, std::shared_ptr<Domain> domain, const Source& source, std::uint64_t address,
      hal::Access access);
  ~Key() override { entry_->key = 0; }

  [[nodiscard]] const Pin& pin() const { return pin_; }
  [[nodiscard]] std::uint32_t value() const { return entry_->key; }
  void revoke_remote_access() {
    entry_->region.access = {.local_write = entry_->region.access.local_write};
  }

 private:
  std::shared_ptr<Domain> domain_;
  Pin pin_;
  KeyEntry* entry_;
};

class Cq final : public Object {
 public:
  static constexpr const char* kind = "completion queue";

  struct Setup {
    Place ring;
    Place dbrec;
    std::uint32_t depth = 0;
    bool wide = false;
    bool collapsed = false;
    bool ignore_overrun = false;
    std::shared_ptr<Object> uar{};
    Events completion_events{};
    Events errors{};
  };

  explicit Cq(Setup setup);

  [[nodiscard]] CompletionQueue& queue() { return queue_; }
  [[nodiscard]] const Setup& setup() const { return setup_; }
  /// The doorbell by which queues are armed has been rung, perhaps for this one.
  void take_arm_doorbell();
  bool step() override;

 private:
  Setup setup_;
  CompletionQueue queue_;
  std::optional<std::uint32_t> armed_;  ///< The record's word.
  bool overrun_reported_ = false;
};

struct Srq final : Object {
  static constexpr const char* kind = "shared receive queue";

  Srq(std::shared_ptr<Domain> owner, Place entries, Place dbrec, std::uint32_t depth,
      std::uint32_t stride);

  std::shared_ptr<Domain> domain;
  std::vector<Place> places;
  ReceiveRing ring;
};

/// A page of doorbell registers. It is plain shared memory, which a GPU can be given too. The
/// device swaps each register for 0, so it learns that a doorbell was rung but not how many were.
class Uar final : public Object {
 public:
  static constexpr const char* kind = "UAR page";
  static constexpr std::uint32_t register_bytes = 512;
  /// The registers take this much, however large the host's pages are.
  static constexpr std::size_t used_bytes = 4096;

  /// Maps the page for software. It stays valid whichever of the two lets go of it first.
  [[nodiscard]] void* map() const;

  bool step() override;
  /// Counts the steps that have found a send doorbell rung.
  [[nodiscard]] std::uint64_t rings() const { return rings_; }
  /// Gives whether a completion queue has been armed since the last call.
  bool take_arm_doorbell() { return take(0x20); }

 private:
  [[nodiscard]] bool take(std::size_t offset) const;

  hal::Mapping page_ = hal::Mapping::create(hal::page_bytes(), /*shared=*/true);
  std::uint64_t rings_ = 0;
};

}  // namespace belfry::sim::vnic
