// The port numbers of one fabric, as files in a folder that only its user can enter. Whoever has
// bound a port holds a lock on its file, and a listener has a Unix socket beside that. So the
// kernel frees the port when its owner dies, and nothing here touches a network.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hal/base/descriptor.hpp"
#include "sim/model/packet.hpp"

namespace belfry::sim::vnic::cm {

class PortSpaces {
 public:
  /// A bound port.
  class Claim {
   public:
    Claim(hal::Descriptor file, std::string path, std::uint16_t port)
        : file_(std::move(file)), path_(std::move(path)), port_(port) {}
    Claim(Claim&&) = default;
    Claim& operator=(Claim&&) = delete;
    ~Claim();

    [[nodiscard]] std::uint16_t port() const { return port_; }
    /// Gives the socket on which requests arrive. Refuses if another has bound the port too.
    [[nodiscard]] hal::Descriptor listen(Lid lid) const;

   private:
    hal::Descriptor file_;
    std::string path_;
    std::uint16_t port_;
  };

  explicit PortSpaces(const std::string& folder);

  /// Port 0 takes a free one. Those who all set `reusable` may share a port until one listens.
  [[nodiscard]] Claim bind(std::uint16_t space, std::uint16_t port, bool reusable) const;
  /// The port on which somebody listens at that number, or last did.
  [[nodiscard]] std::optional<Lid> listener(std::uint16_t space, std::uint16_t port) const;
  /// Has no descriptor if nobody listens.
  [[nodiscard]] hal::Descriptor call(std::uint16_t space, std::uint16_t port) const;

 private:
  [[nodiscard]] std::string path_of(std::uint16_t space, std::uint16_t port) const;

  hal::Descriptor folder_;
};

}  // namespace belfry::sim::vnic::cm
