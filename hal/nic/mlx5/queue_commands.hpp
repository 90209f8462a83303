// The firmware commands that make queues. Fields have the names that rdma-core's mlx5_ifc.h gives
// them.
#pragma once

#include <cstdint>

#include "hal/nic/mlx5/mailbox.hpp"

namespace belfry::hal::mlx5::devx {

using Command = Mailbox<272>;
using Reply = Mailbox<16>;

enum class Order : std::uint16_t {
  create_cq = 0x400,
  create_qp = 0x500,
  rst2init = 0x502,
  init2rtr = 0x503,
  rtr2rts = 0x504
};

constexpr Field cqn{0x48, 24};
constexpr Field cq_umem_offset{0x280, 64};
constexpr Field cq_umem_id{0x2c0, 32};
constexpr Field cq_umem_valid{0x2e0, 1};

constexpr Field in_cq_context(unsigned offset, unsigned width) { return {0x80 + offset, width}; }
constexpr Field cq_dbr_umem_valid = in_cq_context(0x06, 1);
constexpr Field oi = in_cq_context(0x0e, 1);
constexpr Field cq_dbr_umem_id = in_cq_context(0x20, 32);
constexpr Field log_cq_size = in_cq_context(0x63, 5);
constexpr Field cq_uar_page = in_cq_context(0x68, 24);
constexpr Field c_eqn = in_cq_context(0xb8, 8);
constexpr Field cq_dbr_addr = in_cq_context(0x1c0, 64);

constexpr Field qpn{0x48, 24};
constexpr Field opt_param_mask{0x80, 32};
constexpr Field wq_umem_offset{0x800, 64};
constexpr Field wq_umem_id{0x840, 32};
constexpr Field wq_umem_valid{0x860, 1};

constexpr Field in_context(unsigned offset, unsigned width) { return {0xc0 + offset, width}; }
constexpr Field lag_tx_port_affinity = in_context(0x04, 4);
constexpr Field st = in_context(0x08, 8);
constexpr Field pm_state = in_context(0x13, 2);
constexpr Field pd = in_context(0x28, 24);
constexpr Field mtu = in_context(0x40, 3);
constexpr Field log_msg_max = in_context(0x43, 5);
constexpr Field log_sq_size = in_context(0x51, 4);
constexpr Field ts_format = in_context(0x58, 2);
constexpr Field uar_page = in_context(0x68, 24);
constexpr Field remote_qpn = in_context(0xa8, 24);
constexpr Field log_sra_max = in_context(0x388, 3);
constexpr Field retry_count = in_context(0x38d, 3);
constexpr Field rnr_retry = in_context(0x390, 3);
constexpr Field cqn_snd = in_context(0x3e8, 24);
constexpr Field log_rra_max = in_context(0x488, 3);
constexpr Field atomic_mode = in_context(0x48c, 4);
constexpr Field rre_rwe_rae = in_context(0x490, 3);
constexpr Field min_rnr_nak = in_context(0x4a3, 5);
constexpr Field cqn_rcv = in_context(0x4e8, 24);
constexpr Field dbr_addr = in_context(0x500, 64);
constexpr Field rq_type = in_context(0x565, 3);
constexpr Field srqn_rmpn_xrqn = in_context(0x568, 24);
constexpr Field dbr_umem_valid = in_context(0x683, 1);
constexpr Field dbr_umem_id = in_context(0x720, 32);

constexpr Field in_path(unsigned offset, unsigned width) {
  return in_context(0xc0 + offset, width);
}
constexpr Field pkey_index = in_path(0x10, 16);
constexpr Field grh = in_path(0x28, 1);
constexpr Field rlid = in_path(0x30, 16);
constexpr Field ack_timeout = in_path(0x40, 5);
constexpr Field src_addr_index = in_path(0x48, 8);
constexpr Field hop_limit = in_path(0x58, 8);
constexpr Field tclass = in_path(0x64, 8);
constexpr Field rgid_rip = in_path(0x80, 128);
constexpr Field dscp = in_path(0x10a, 6);
constexpr Field udp_sport = in_path(0x110, 16);
constexpr Field eth_prio = in_path(0x121, 3);
constexpr Field sl = in_path(0x124, 4);
constexpr Field vhca_port_num = in_path(0x128, 8);
constexpr Field rmac = in_path(0x130, 48);

constexpr unsigned service_rc = 0;
constexpr unsigned service_dci = 5;
constexpr unsigned migrated = 3;
constexpr unsigned default_time_stamps = 1;
constexpr unsigned shared_receive_queue = 1;
constexpr unsigned no_receive_queue = 3;
constexpr unsigned atomics_up_to_8_bytes = 3;
constexpr unsigned all_remote_access = 0b111;
constexpr unsigned optional_atomics = 0b0100;
constexpr unsigned optional_remote_access = 0b1110;
constexpr unsigned optional_port_affinity = 1U << 15;

}  // namespace belfry::hal::mlx5::devx
