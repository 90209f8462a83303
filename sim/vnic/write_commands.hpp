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

// memory_commands.cpp
void register_memory(const Call& call);
void reregister_memory(const Call& call);
void allocate_window(const Call& call);

// queue_commands.cpp
void create_channel(const Call& call);
void create_cq(const Call& call);
void resize_cq(const Call& call);
void destroy_cq(const Call& call);
void open_xrc_domain(const Call& call);
void create_srq(const Call& call);
void create_extended_srq(const Call& call);
void modify_srq(const Call& call);
void query_srq(const Call& call);
void destroy_srq(const Call& call);

// queue_pair_commands.cpp
void create_qp(const Call& call);
void modify_qp(const Call& call);
void query_qp(const Call& call);
void destroy_qp(const Call& call);

}  // namespace belfry::sim::vnic
