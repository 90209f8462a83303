// A page of doorbell registers. It is plain shared memory, which a GPU can be given too. The device
// swaps each register for 0, so it finds the last doorbell that was stored there but no earlier
// one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "sim/vnic/device_file.hpp"
#include "sim/vnic/objects.hpp"

namespace belfry::sim::vnic {

/// What a send queue has yet to hear from its page.
struct Rung {
  /// The first 8 bytes of a control segment, if the last store to a register names the queue.
  std::optional<hal::WqeControl> own{};
  /// Another's doorbell is in a register where it may have replaced this queue's.
  bool shared = false;
};

class Uar final : public Object {
 public:
  static constexpr const char* kind = "UAR page";
  static constexpr std::uint32_t register_bytes = 512;
  /// The registers take this much, however large the host's pages are.
  static constexpr std::size_t used_bytes = 4096;

  Uar(const Device& device, std::shared_ptr<DeviceFile> file)
      : device_(&device), page_(std::move(file), DeviceFile::uars, 1) {}

  [[nodiscard]] const DeviceFile::Pages& page() const { return page_; }

  /// The page fills in `rung` for the queue from now on.
  void attach(std::uint32_t qpn, Rung& rung) { queues_[qpn] = {&rung, 0}; }
  void detach(std::uint32_t qpn) { queues_.erase(qpn); }

  bool step() override;
  /// Gives whether a completion queue has been armed since the last call.
  bool take_arm_doorbell() { return take(0x20) != 0; }

 private:
  struct Queue {
    Rung* rung;
    /// A bit for each register that it has been seen to ring. Until then it may ring any.
    unsigned registers;
  };

  [[nodiscard]] std::uint64_t take(std::size_t offset) const;

  const Device* device_;
  DeviceFile::Pages page_;
  std::map<std::uint32_t, Queue> queues_;
};

}  // namespace belfry::sim::vnic
