// How software hears of what happens to its objects: by verbs' events, or by those of DEVX.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace belfry::sim::vnic {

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
  /// Takes back all unread events.
  void clear() const;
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

/// The firmware's numbers for events.
enum class FirmwareEvent : std::uint16_t {
  completion = 0x00,
  cq_error = 0x04,
  queue_failed = 0x05,
  invalid_request = 0x10,
  access_error = 0x11,
  last_wqe_reached = 0x13,
  srq_limit = 0x14,
  dct_drained = 0x1c,
};

struct DevxChannel {
  Channel channel;
  bool omits_data = false;  ///< An event is only its cookie, without the firmware's entry.
};

/// Those who have asked through DEVX for an object's events.
class Subscribers {
 public:
  void add(std::shared_ptr<DevxChannel> channel, FirmwareEvent event, std::uint64_t cookie);
  /// `number` is the firmware's for the object.
  void tell(FirmwareEvent event, std::uint32_t number) const;

 private:
  struct Subscription {
    std::shared_ptr<DevxChannel> channel;
    FirmwareEvent event;
    std::uint64_t cookie;
  };

  std::vector<Subscription> subscriptions_;
};

}  // namespace belfry::sim::vnic
