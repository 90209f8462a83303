#include "hal/nic/mlx5/capabilities.hpp"

#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <optional>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/mlx5/mailbox.hpp"

namespace belfry::hal::mlx5 {
namespace {

using Reply = Mailbox<4112>;

constexpr unsigned query_hca_cap = 0x100;
constexpr unsigned table_start = 0x80;

constexpr unsigned general_table = 1;
constexpr Field log_max_msg = Field{0x1c3, 5}.in(table_start);
constexpr Field compact_address_vector = Field{0x200, 1}.in(table_start);
constexpr Field dct = Field{0x21a, 1}.in(table_start);
constexpr Field lag_tx_port_affinity = Field{0x278, 1}.in(table_start);
constexpr Field num_lag_ports = Field{0x27c, 4}.in(table_start);
constexpr Field sq_ts_format = Field{0x440, 2}.in(table_start);

constexpr unsigned atomic_table = 7;
constexpr Field atomic_req_8b_endianness_mode = Field{0x40, 2}.in(table_start);
constexpr Field atomic_operations = Field{0x90, 16}.in(table_start);
constexpr Field atomic_size_qp = Field{0xb0, 16}.in(table_start);
constexpr Field atomic_size_dc = Field{0xd0, 16}.in(table_start);

std::optional<Reply> query(ibv_context* context, unsigned table) {
  Mailbox<16> command;
  command.set(command_opcode, query_hca_cap);
  command.set(command_modifier, table);
  Reply reply;
  const int error =
      mlx5dv_devx_general_cmd(context, command.data(), command.size(), reply.data(), Reply::size());
  if (error != 0 || reply.get(reply_status) != 0) return std::nullopt;
  return reply;
}

}  // namespace

Capabilities query_capabilities(const rdma::Port& port, bool dc) {
  const auto refuse = [&](std::string_view what, std::string_view remedy) {
    throw Error(fmt::format("{} has no {}; use {}", port.path().device, what, remedy));
  };
  const std::optional<Reply> general = query(port.context(), general_table);
  if (!general || general->get(log_max_msg) == 0) {
    // Linux offers atomics only where their replies are in the host's byte order.
    if (port.limits().atomic_cap == IBV_ATOMIC_NONE) refuse("atomics", "--nic verbs");
    // Only a firmware command can set a DC initiator's atomic mode.
    if (dc) refuse("DEVX, which DC needs", "--transport rc");
    return {};
  }
  if (dc && general->get(dct) == 0) refuse("DC transport", "--transport rc");

  constexpr unsigned plain_and_masked = 0xf;
  constexpr unsigned both_widths = 4 | 8;
  const Reply atomics = query(port.context(), atomic_table).value_or(Reply{});
  if ((atomics.get(atomic_operations) & plain_and_masked) != plain_and_masked ||
      (atomics.get(dc ? atomic_size_dc : atomic_size_qp) & both_widths) != both_widths) {
    refuse("masked atomics of 4 and 8 bytes", "--nic verbs");
  }
  return {.devx = true,
          .compact_address = general->get(compact_address_vector) != 0,
          .real_time_stamps = general->get(sq_ts_format) != 0,
          .big_endian_replies = atomics.get(atomic_req_8b_endianness_mode) != 1,
          .bonded_ports = general->get(lag_tx_port_affinity) != 0
                              ? std::max(general->get(num_lag_ports), 1U)
                              : 1};
}

}  // namespace belfry::hal::mlx5
