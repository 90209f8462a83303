// The commands that arrive by write(). Each has a core structure and may have one of mlx5's behind
// it, and so has its reply.
#pragma once

#include "sim/vnic/commands.hpp"

namespace belfry::sim::vnic {

struct Call {
  Context& context;
  Device& device;
  std::span<const std::byte> in;
  std::span<const std::byte> driver_in;
  std::span<std::byte> out;
  std::span<std::byte> driver_out;
  bool extended;

  template <class T>
  [[nodiscard]] T read() const {
    return read_padded<T>(in);
  }
  /// A plain command is its extended form without the last fields, and with the reply's address in
  /// front.
  template <class T>
  [[nodiscard]] T read_extended() const {
    return read_padded<T>(in.subspan(extended ? 0 : sizeof(std::uint64_t)));
  }
};

void create_qp(const Call& call);
void modify_qp(const Call& call);
void query_qp(const Call& call);
void destroy_qp(const Call& call);

}  // namespace belfry::sim::vnic
