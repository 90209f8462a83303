// The addresses by which rdma_cm names its ends.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "sim/model/address.hpp"

namespace belfry::sim::vnic::cm {

/// An IPv4, IPv6 or InfiniBand address with its port, as commands carry it, or none.
class Address {
 public:
  Address() = default;
  /// Takes as many bytes as its family has. It is none if the family is unknown.
  explicit Address(std::span<const std::byte> bytes);
  static Address wildcard(int family);
  /// Of an IPv4 address, only the last four bytes count.
  static Address of(int family, const Gid& gid);

  /// 0 for none.
  [[nodiscard]] int family() const;
  [[nodiscard]] std::span<const std::byte> bytes() const;
  [[nodiscard]] std::uint16_t port() const;
  /// An InfiniBand address keeps both in its service ID.
  [[nodiscard]] Address with_port(std::uint16_t space, std::uint16_t port) const;
  /// An IPv4 address is mapped into IPv6.
  [[nodiscard]] Gid gid() const;
  /// The port of the fabric whose own address it is, or 0.
  [[nodiscard]] Lid lid() const;
  [[nodiscard]] bool is_wildcard() const;
  /// Whether it is a loopback address, or one of the host's interfaces has it.
  [[nodiscard]] bool is_of_host() const;

 private:
  template <class T>
  [[nodiscard]] T field(std::size_t offset) const;
  template <class T>
  void set_field(std::size_t offset, const T& value);

  std::array<std::byte, 48> bytes_{};
};

}  // namespace belfry::sim::vnic::cm
