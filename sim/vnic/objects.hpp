// What the kernel and the firmware keep for a process. An object shares ownership of those that it
// depends on, which is how they are known to be busy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/model/completion_queue.hpp"
#include "sim/model/port.hpp"
#include "sim/model/receive_ring.hpp"
#include "sim/model/receiver.hpp"
#include "sim/vnic/events.hpp"
#include "sim/vnic/process_memory.hpp"

namespace belfry::sim::vnic {

class Device;

class Object {
 public:
  static constexpr const char* kind = "object";

  Object() = default;
  virtual ~Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  /// Does what has become possible. Gives whether software has been heard from.
  virtual bool step() { return false; }
  /// What the fault `revoke` does.
  virtual void revoke_remote_access() {}

  Subscribers subscribers;
  /// Only such an object may be destroyed by DEVX, and only any other by verbs.
  bool made_by_devx = false;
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
  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] bool is_dma_buf() const { return source_.dma_buf.has_value(); }
  [[nodiscard]] bool writable() const { return writable_; }
  /// The size of the pages by which the device knows it.
  [[nodiscard]] std::uint64_t page_bytes() const { return page_bytes_; }

 private:
  Device* device_;
  Source source_;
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

/// One opening of a domain. Those by the same file share their SRQs.
struct XrcDomain final : Object {
  static constexpr const char* kind = "XRC domain";
  std::shared_ptr<XrcDestinations> queues = std::make_shared<XrcDestinations>();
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

  Cq(Device& device, std::uint32_t number, Setup setup);
  ~Cq() override;

  [[nodiscard]] CompletionQueue& queue() { return queue_; }
  [[nodiscard]] const Setup& setup() const { return setup_; }
  /// Refuses a ring that could not hold the CQEs that software has yet to consume.
  void resize(Place ring, std::uint32_t depth, bool wide);
  /// Software will wait for its completion events.
  void expect_arming();
  /// The doorbell by which queues are armed has been rung, perhaps for this one.
  void take_arm_doorbell();
  bool step() override;

 private:
  Device* device_;
  std::uint32_t number_;
  Setup setup_;
  CompletionQueue queue_;
  bool expects_arming_ = false;
  std::uint32_t notifications_ = 0;
  std::optional<std::uint32_t> armed_;  ///< The record's word.
  bool overrun_reported_ = false;
};

class Srq final : public Object {
 public:
  static constexpr const char* kind = "shared receive queue";

  struct Setup {
    std::uint32_t number = 0;
    std::shared_ptr<Domain> domain{};
    Place entries{};
    Place dbrec{};
    std::uint32_t depth = 0;
    std::uint32_t stride = 0;
    bool cyclic = false;
    Events events{};
    // One of an XRC domain has no queue pair to give it these.
    std::shared_ptr<XrcDomain> xrc_domain{};
    std::shared_ptr<Cq> cq{};
    std::uint32_t user_index = 0;
  };

  explicit Srq(Setup setup);
  ~Srq() override;

  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] ReceiveRing& ring() { return ring_; }
  /// 0 unless it is armed.
  [[nodiscard]] std::uint32_t limit() const { return limit_; }
  /// It raises one event, once a message leaves fewer than `limit` receives posted.
  void arm(std::uint32_t limit);
  bool step() override;

 private:
  Setup setup_;
  ReceiveRing ring_;
  std::uint32_t limit_ = 0;
  std::uint16_t taken_when_armed_ = 0;
};

}  // namespace belfry::sim::vnic
