// One process's connection manager: the states of its identifiers, and the events that software
// gets as they change. Like the device it neither locks nor starts a thread.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <span>
#include <string>

#include "sim/vnic/cm/identifier.hpp"

namespace belfry::sim::vnic::cm {

class Manager {
 public:
  struct Devices {
    /// mlx5_0, which has all the host's addresses.
    std::function<Device&()> first;
    /// Null unless this process has it.
    std::function<Device*(Lid)> with_lid;
  };

  /// `folder` holds the fabric's port numbers.
  Manager(const std::string& folder, Devices devices);

  EventQueue& open() { return queues_.emplace_back(); }
  /// Destroys the identifiers that software has left.
  void close(const EventQueue& queue);

  /// Is readable while step() has messages to take.
  [[nodiscard]] int descriptor() const { return poller_.get(); }
  /// Takes messages and time-outs. Gives how long there will be no other time-out.
  hal::Scheduler::Duration step();

  // Each of these throws Refused where the kernel would fail.

  Identifier& create(EventQueue& queue, std::uint64_t uid, std::uint16_t space,
                     std::uint8_t qp_type);
  /// Null `queue` takes any.
  Identifier& find(const EventQueue* queue, std::uint32_t number);
  void destroy(Identifier& id);
  static void migrate(Identifier& id, EventQueue& to);
  /// Refuses with EAGAIN if there is none.
  rdma_ucm_event_resp take_event(EventQueue& queue);

  void bind(Identifier& id, const Address& address);
  void listen(Identifier& id);
  void resolve_address(Identifier& id, const Address& source, const Address& destination);
  static void resolve_route(Identifier& id);
  void connect(Identifier& id, const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& options);
  static void accept(Identifier& id, const rdma_ucm_accept& command);
  static void reject(Identifier& id, const rdma_ucm_reject& command);
  /// The queue pair has had a message before its peer's last word.
  static void notify(Identifier& id);
  static void disconnect(Identifier& id);

 private:
  void watch(const Identifier& id) const;
  void hang_up(Identifier& id) const;
  void take_callers(const Identifier& listener);
  void take_messages(Identifier& id);
  void take_request(Identifier& id, const Message& request);

  PortSpaces ports_;
  Devices devices_;
  hal::Descriptor poller_;
  std::list<EventQueue> queues_;
  std::map<std::uint32_t, Identifier> identifiers_;
  std::uint32_t next_number_ = 1;
};

/// Carries out what software has given to write() on the queue's descriptor. Any bytes are safe.
void run_command(Manager& manager, EventQueue& queue, UserMemory& memory,
                 std::span<const std::byte> command);

}  // namespace belfry::sim::vnic::cm
