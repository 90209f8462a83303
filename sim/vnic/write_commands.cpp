#include "sim/vnic/write_commands.hpp"

#include <endian.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "sim/vnic/keys.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"

namespace belfry::sim::vnic {
namespace {

void get_context(const Call& call) {
  set_up_context(call.context, call.driver_in, call.driver_out);
  ib_uverbs_get_context_resp reply{};
  reply.async_fd = call.context.async_events->hand_out();
  reply.num_comp_vectors = 1;
  write_clipped(call.out, reply);
}

void query_device(const Call& call) {
  ib_uverbs_ex_query_device_resp reply{};
  ib_uverbs_query_device_resp& device = reply.base;
  device.fw_ver = std::uint64_t{20} << 32 | 36 << 16 | 1010;
  device.node_guid = device.sys_image_guid = htobe64(node_guid(call.device.index()));
  device.max_mr_size = ~0ULL;
  device.page_size_cap = ~(hal::page_bytes() - 1);
  device.vendor_id = 0x2c9;
  device.vendor_part_id = 4123;
  device.max_qp = limits::queue_pairs;
  device.max_qp_wr = limits::queue_depth;
  device.device_cap_flags = IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
                            IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_XRC | IBV_DEVICE_MEM_WINDOW |
                            IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS;
  device.max_sge = device.max_sge_rd = limits::buffers;
  device.max_cq = device.max_pd = device.max_ah = device.max_srq = limits::objects;
  device.max_cqe = limits::completion_depth - 1;
  device.max_mr = device.max_mw = PortState::max_keys;
  device.max_qp_rd_atom = device.max_qp_init_rd_atom = limits::reads_in_flight;
  device.max_res_rd_atom = limits::reads_in_flight * limits::queue_pairs;
  device.atomic_cap = IBV_ATOMIC_HCA;
  device.max_srq_wr = limits::queue_depth - 1;
  device.max_srq_sge = limits::receive_stride / hal::mlx5::segment_bytes - 1;
  device.max_pkeys = infiniband_pkeys;
  device.local_ca_ack_delay = 16;
  device.phys_port_cnt = only_port;
  reply.response_length = static_cast<std::uint32_t>(std::min(sizeof reply, call.out.size()));
  reply.timestamp_mask = INT64_MAX;
  reply.hca_core_clock = 1'000'000;  // kHz.
  reply.max_dm_size = limits::device_memory;
  reply.device_cap_flags_ex = device.device_cap_flags;
  write_clipped(call.out, reply);
}

void query_port(const Call& call) {
  const std::uint8_t number = call.read<ib_uverbs_query_port>().port_num;
  if (number != only_port) refuse(EINVAL, "there is no port {}", number);
  constexpr std::uint8_t polling = 2;
  constexpr std::uint8_t link_up = 5;
  const Options& options = call.device.options();
  ib_uverbs_query_port_resp port{};
  port.max_msg_sz = call.device.environment().options.max_message;
  port.gid_tbl_len = gid_table_size(options);
  port.pkey_tbl_len = options.roce ? 1 : infiniband_pkeys;
  port.state = call.device.is_up() ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
  port.phys_state = call.device.is_up() ? link_up : polling;
  port.max_mtu = IBV_MTU_4096;
  port.active_mtu = call.device.active_mtu();
  port.max_vl_num = 1;
  port.active_width = 2;   // 4 lanes
  port.active_speed = 32;  // of 25 Gb/s.
  port.link_layer = options.roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
  if (options.roce) {
    port.port_cap_flags = IBV_PORT_IP_BASED_GIDS;
    port.flags = IBV_QPF_GRH_REQUIRED;
  } else if (!options.port_down) {
    port.lid = call.device.lid();
    port.sm_lid = 1;
  }
  write_clipped(call.out, port);
}

void allocate_domain(const Call& call) {
  const std::uint32_t number = Context::number_of(call.context.next_handle());
  write_clipped(call.out, call.context.add(std::make_shared<Domain>(number)));
  write_clipped(call.driver_out, mlx5_ib_alloc_pd_resp{number});
}

template <class T>
void destroy(const Call& call) {
  call.context.remove<T>(call.read<std::uint32_t>());
}

void create_address(const Call& call) {
  const auto asked = call.read<ib_uverbs_create_ah>();
  ibv_ah_attr address{};
  std::memcpy(address.grh.dgid.raw, asked.attr.grh.dgid, sizeof address.grh.dgid);
  address.grh.sgid_index = asked.attr.grh.sgid_index;
  address.sl = asked.attr.sl;
  address.is_global = asked.attr.is_global;
  address.port_num = asked.attr.port_num;
  const std::optional<Mac> mac = resolve(check_address(call.device, address));
  if (!mac) refuse(ENETUNREACH, "there is no route to the peer's GID");
  write_clipped(
      call.out,
      call.context.add(std::make_shared<AddressHandle>(call.context.get<Domain>(asked.pd_handle))));
  mlx5_ib_create_ah_resp driver{};
  driver.response_length = sizeof driver;
  std::ranges::copy(*mac, driver.dmac);
  write_clipped(call.driver_out, driver);
}

struct Command {
  std::uint32_t number;
  void (*run)(const Call&);
  /// The sizes of the plain form's core structures.
  std::size_t in_bytes;
  std::size_t out_bytes;
  bool has_extended_form = false;
};

constexpr Command commands[] = {
    {IB_USER_VERBS_CMD_GET_CONTEXT, get_context, sizeof(ib_uverbs_get_context),
     sizeof(ib_uverbs_get_context_resp)},
    {IB_USER_VERBS_CMD_QUERY_DEVICE, query_device, sizeof(ib_uverbs_query_device),
     sizeof(ib_uverbs_query_device_resp), true},
    {IB_USER_VERBS_CMD_QUERY_PORT, query_port, sizeof(ib_uverbs_query_port),
     sizeof(ib_uverbs_query_port_resp)},
    {IB_USER_VERBS_CMD_ALLOC_PD, allocate_domain, sizeof(ib_uverbs_alloc_pd),
     sizeof(ib_uverbs_alloc_pd_resp)},
    {IB_USER_VERBS_CMD_DEALLOC_PD, destroy<Domain>, sizeof(ib_uverbs_dealloc_pd), 0},
    {IB_USER_VERBS_CMD_CREATE_AH, create_address, sizeof(ib_uverbs_create_ah),
     sizeof(ib_uverbs_create_ah_resp)},
    {IB_USER_VERBS_CMD_DESTROY_AH, destroy<AddressHandle>, sizeof(ib_uverbs_destroy_ah), 0},
    {IB_USER_VERBS_CMD_REG_MR, register_memory, sizeof(ib_uverbs_reg_mr),
     sizeof(ib_uverbs_reg_mr_resp)},
    {IB_USER_VERBS_CMD_REREG_MR, reregister_memory, sizeof(ib_uverbs_rereg_mr),
     sizeof(ib_uverbs_rereg_mr_resp)},
    {IB_USER_VERBS_CMD_ALLOC_MW, allocate_window, sizeof(ib_uverbs_alloc_mw),
     sizeof(ib_uverbs_alloc_mw_resp)},
    {IB_USER_VERBS_CMD_DEALLOC_MW, destroy<KeyOfKeys>, sizeof(ib_uverbs_dealloc_mw), 0},
    {IB_USER_VERBS_CMD_DEREG_MR, destroy<Key>, sizeof(ib_uverbs_dereg_mr), 0},
    {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, create_channel, sizeof(ib_uverbs_create_comp_channel),
     sizeof(ib_uverbs_create_comp_channel_resp)},
    {IB_USER_VERBS_CMD_CREATE_CQ, create_cq, sizeof(ib_uverbs_create_cq),
     sizeof(ib_uverbs_create_cq_resp), true},
    {IB_USER_VERBS_CMD_RESIZE_CQ, resize_cq, sizeof(ib_uverbs_resize_cq),
     sizeof(ib_uverbs_resize_cq_resp)},
    {IB_USER_VERBS_CMD_DESTROY_CQ, destroy_cq, sizeof(ib_uverbs_destroy_cq),
     sizeof(ib_uverbs_destroy_cq_resp)},
    {IB_USER_VERBS_CMD_CREATE_QP, create_qp, sizeof(ib_uverbs_create_qp),
     sizeof(ib_uverbs_create_qp_resp), true},
    {IB_USER_VERBS_CMD_QUERY_QP, query_qp, sizeof(ib_uverbs_query_qp),
     sizeof(ib_uverbs_query_qp_resp)},
    {IB_USER_VERBS_CMD_MODIFY_QP, modify_qp, sizeof(ib_uverbs_modify_qp), 0, true},
    {IB_USER_VERBS_CMD_DESTROY_QP, destroy_qp, sizeof(ib_uverbs_destroy_qp),
     sizeof(ib_uverbs_destroy_qp_resp)},
    {IB_USER_VERBS_CMD_CREATE_SRQ, create_srq, sizeof(ib_uverbs_create_srq),
     sizeof(ib_uverbs_create_srq_resp)},
    {IB_USER_VERBS_CMD_OPEN_XRCD, open_xrc_domain, sizeof(ib_uverbs_open_xrcd),
     sizeof(ib_uverbs_open_xrcd_resp)},
    {IB_USER_VERBS_CMD_CLOSE_XRCD, destroy<XrcDomain>, sizeof(ib_uverbs_close_xrcd), 0},
    {IB_USER_VERBS_CMD_CREATE_XSRQ, create_extended_srq, sizeof(ib_uverbs_create_xsrq),
     sizeof(ib_uverbs_create_srq_resp)},
    {IB_USER_VERBS_CMD_MODIFY_SRQ, modify_srq, sizeof(ib_uverbs_modify_srq), 0},
    {IB_USER_VERBS_CMD_QUERY_SRQ, query_srq, sizeof(ib_uverbs_query_srq),
     sizeof(ib_uverbs_query_srq_resp)},
    {IB_USER_VERBS_CMD_DESTROY_SRQ, destroy_srq, sizeof(ib_uverbs_destroy_srq),
     sizeof(ib_uverbs_destroy_srq_resp)},
};

}  // namespace

void set_up_context(Context& context, std::span<const std::byte> driver_in,
                    std::span<std::byte> driver_out) {
  const auto asked = read_padded<mlx5_ib_alloc_ucontext_req_v2>(driver_in);
  if (context.async_events) refuse(EINVAL, "the context is set up already");
  if ((asked.lib_caps & MLX5_LIB_CAP_DYN_UAR) == 0 || asked.max_cqe_version == 0) {
    refuse(EOPNOTSUPP, "this libmlx5 is too old: it does not allocate its own UAR pages");
  }
  if ((asked.flags & MLX5_IB_ALLOC_UCTX_DEVX) != 0 && !context.device().options().devx) {
    refuse(EOPNOTSUPP, "the device takes no firmware commands");
  }
  context.async_events = std::make_shared<Channel>();
  context.devx = (asked.flags & MLX5_IB_ALLOC_UCTX_DEVX) != 0;
  describe_context(driver_out);
}

void describe_context(std::span<std::byte> driver_out) {
  mlx5_ib_alloc_ucontext_resp driver{};
  driver.qp_tab_size = limits::queue_pairs;
  driver.bf_reg_size = Uar::register_bytes;
  driver.cache_line_size = 64;
  driver.max_sq_desc_sz = 1024;
  driver.max_rq_desc_sz = limits::receive_stride;
  driver.max_send_wqebb = driver.max_recv_wr = driver.max_srq_recv_wr = limits::queue_depth;
  driver.num_ports = only_port;
  driver.response_length = sizeof driver;
  driver.cqe_version = 1;
  driver.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH;
  driver.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1;
  driver.log_uar_size = 12;
  driver.num_uars_per_page = 1;
  write_clipped(driver_out, driver);
}

void run_write(Context& context, std::span<const std::byte> command) {
  const auto header = read_padded<ib_uverbs_cmd_hdr>(command);
  const bool extended = (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0;
  const std::uint32_t number = header.command & ~IB_USER_VERBS_CMD_FLAG_EXTENDED;
  const std::size_t header_bytes = sizeof header + (extended ? sizeof(ib_uverbs_ex_cmd_hdr) : 0);
  if (command.size() < header_bytes) refuse(EINVAL, "a command has only {} bytes", command.size());
  const Command* found = std::ranges::find(commands, number, &Command::number);
  if (found == std::end(commands) || (extended && !found->has_extended_form)) {
    refuse(EOPNOTSUPP, "command {:#x} is not supported", header.command);
  }
  if (!context.async_events && number != IB_USER_VERBS_CMD_GET_CONTEXT) {
    refuse(EINVAL, "the context has not been set up");
  }

  // Both forms have the reply's address, if any, right behind the first header. A plain command
  // counts 4-byte words of everything; an extended one counts 8-byte words of each part.
  const auto second = read_padded<ib_uverbs_ex_cmd_hdr>(command.subspan(sizeof header));
  const std::size_t in_bytes = extended ? 8 * std::size_t{header.in_words} : found->in_bytes;
  const std::size_t out_bytes = extended ? 8 * std::size_t{header.out_words} : found->out_bytes;
  const std::size_t all_in =
      extended ? header_bytes + in_bytes + 8 * std::size_t{second.provider_in_words}
               : 4 * std::size_t{header.in_words};
  const std::size_t all_out = extended ? out_bytes + 8 * std::size_t{second.provider_out_words}
                              : out_bytes == 0 ? 0
                                               : 4 * std::size_t{header.out_words};
  if (all_in != command.size())
    refuse(EINVAL, "a command of {} bytes claims {}", command.size(), all_in);
  if (all_in < header_bytes + in_bytes || all_out < std::max(out_bytes, found->out_bytes)) {
    refuse(ENOSPC, "command {:#x} or the room for its reply is too short", header.command);
  }

  const std::span<std::byte> out = context.device().memory().reach(second.response, all_out);
  std::ranges::fill(out, std::byte{});
  const std::span<const std::byte> in = command.subspan(header_bytes);
  found->run({context, context.device(), in.first(in_bytes), in.subspan(in_bytes),
              out.first(out_bytes), out.subspan(out_bytes), extended});
}

}  // namespace belfry::sim::vnic
