#include "tests/fuzz/vnic_script.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <netinet/in.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_cm.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "sim/vnic/commands.hpp"
#include "sim/vnic/port_tables.hpp"

namespace belfry::fuzz {
namespace {

using Bytes = std::vector<std::byte>;
using Script = std::vector<VnicStep>;
using sim::vnic::Context;

// The device gives out handles and queue numbers in turn.
enum : std::uint8_t {
  pd = 1,
  mr,
  uar,
  cq,
  srq,
  umem,
  rc,
  dct,
  dci,
  devx_cq,
  devx_qp,
  ah,
  ud,
  window,
  rmp,
  devx_dct,
  mkey,
  dm,
  xrcd,
  xrc_srq,
  xrc_target
};
static_assert(uar == vnic_uar_handle);
constexpr std::uint32_t qpn(std::uint32_t handle) {
  constexpr std::array<std::uint32_t, 7> in_turn{rc, dct, dci, devx_qp, ud, devx_dct, xrc_target};
  return sim::PortState::first_qpn +
         static_cast<std::uint32_t>(std::ranges::find(in_turn, handle) - in_turn.begin());
}
constexpr std::uint32_t key = 0x15a;
constexpr std::uint64_t dc_key = 7;

// Replies go to address 0. An object's record and ring follow from its handle.
constexpr std::uint16_t reply_bytes = 0x200;
constexpr std::uint64_t mailbox = 0x400;
constexpr std::uint64_t dbrec(std::uint32_t handle) { return 0x800 + 8 * handle; }
/// Those of DEVX start at a page of their umem.
constexpr std::uint64_t ring(std::uint32_t handle) {
  return handle == devx_qp ? 0x1000 : handle == rmp ? 0xc000 : 0x800 * handle;
}
static_assert(ring(devx_cq) % 0x1000 == 0);
constexpr std::uint64_t data = vnic_memory_bytes - 0x2000;
constexpr std::uint32_t depth = 16;
constexpr std::uint32_t receive_bytes = depth * 16;

template <class... Parts>
Bytes join(const Parts&... parts) {
  Bytes bytes;
  const auto append = [&](const void* part, std::size_t size) {
    bytes.insert(bytes.end(), static_cast<const std::byte*>(part),
                 static_cast<const std::byte*>(part) + size);
  };
  (append(&parts, sizeof parts), ...);
  return bytes;
}

VnicStep write(std::uint32_t command, const Bytes& body) {
  Bytes bytes = join(ib_uverbs_cmd_hdr{command, static_cast<__u16>(2 + body.size() / 4), 128});
  bytes.insert(bytes.end(), body.begin(), body.end());
  return {VnicStep::Kind::write, bytes};
}

/// A command of a reply's address, if it has a reply, and a handle or port number.
VnicStep write_about(std::uint32_t command, std::uint32_t subject, bool replies = true) {
  return write(command, replies ? join(0UL, subject, 0U) : join(subject));
}

struct Attribute {
  std::uint16_t id;
  std::uint64_t data = 0;
  std::uint16_t bytes = 8;
};

VnicStep ioctl(std::uint16_t object, std::uint16_t method, const std::vector<Attribute>& list) {
  ib_uverbs_ioctl_hdr header{};
  header.length = static_cast<__u16>(sizeof header + list.size() * sizeof(ib_uverbs_attr));
  header.object_id = object;
  header.method_id = method;
  header.num_attrs = static_cast<__u16>(list.size());
  Bytes bytes = join(header);
  for (const Attribute& attribute : list)
    std::ranges::copy(join(attribute.id, attribute.bytes, 0U, attribute.data),
                      std::back_inserter(bytes));
  return {VnicStep::Kind::ioctl, bytes};
}

/// A field of a firmware command, by the bit after its last.
struct Field {
  std::size_t end;
  std::uint64_t value;
};
constexpr std::size_t cq_context = 0x80;
constexpr std::size_t qp_context = 0xc0;
constexpr std::size_t path = qp_context + 0xc0;

/// Methods on objects number their attributes handle, command, reply; the general one has no
/// handle.
VnicStep firmware(std::uint16_t method, std::uint32_t handle, std::uint16_t opcode,
                  std::vector<Field> fields) {
  constexpr std::uint16_t command_bytes = 0x120;
  constexpr std::uint16_t first = MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE;
  VnicStep step =
      opcode == 0x100 || opcode == 0x760 || opcode == 0x762
          ? ioctl(MLX5_IB_OBJECT_DEVX, method,
                  {{first, mailbox, command_bytes}, {first + 1, 0, 256}})
          : ioctl(MLX5_IB_OBJECT_DEVX_OBJ, method,
                  {{first, handle}, {first + 1, mailbox, command_bytes}, {first + 2, 0, 256}});
  Bytes command(command_bytes);
  fields.push_back({16, opcode});
  for (auto [bit, value] : fields) {
    for (; value != 0; value >>= 1) {
      --bit;
      command.at(bit / 8) |= static_cast<std::byte>((value & 1) << (7 - bit % 8));
    }
  }
  step.stores = {{mailbox, command}};
  return step;
}

void open_device(Script& script) {
  mlx5_ib_alloc_ucontext_req_v2 context{};
  context.flags = MLX5_IB_ALLOC_UCTX_DEVX;
  context.max_cqe_version = 1;
  context.lib_caps = MLX5_LIB_CAP_DYN_UAR;
  script.push_back(write(IB_USER_VERBS_CMD_GET_CONTEXT, join(0UL, context)));
  script.push_back(write(IB_USER_VERBS_CMD_ALLOC_PD, join(0UL)));
  script.push_back(write(IB_USER_VERBS_CMD_REG_MR, join(0UL, data, 0x2000UL, data, 0U + pd, 15U)));
  script.push_back(ioctl(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC,
                         {{MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE},
                          {MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE},
                          {MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET},
                          {MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH},
                          {MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID}}));
  script.push_back(write(IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, join(0UL)));
  ib_uverbs_create_cq queue{};
  queue.cqe = depth - 1;
  queue.comp_channel = -1;
  mlx5_ib_create_cq entries{};
  entries.buf_addr = ring(cq);
  entries.db_addr = dbrec(cq);
  entries.cqe_size = 64;
  script.push_back(write(IB_USER_VERBS_CMD_CREATE_CQ, join(queue, entries)));
  script.push_back(write(IB_USER_VERBS_CMD_CREATE_SRQ, join(0UL, 0UL, 0U + pd, depth - 1, 1U, 0U,
                                                            ring(srq), dbrec(srq), 0UL, 0UL)));
  script.push_back(ioctl(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG,
                         {{MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE},
                          {MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR, 0},
                          {MLX5_IB_ATTR_DEVX_UMEM_REG_LEN, data},
                          {MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS, IBV_ACCESS_LOCAL_WRITE},
                          {MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID}}));
}

ib_uverbs_qp_dest own_address(bool roce) {
  ib_uverbs_qp_dest address{};
  std::ranges::copy(sim::gid_of(vnic_lid), address.dgid);
  address.dlid = vnic_lid;
  address.sgid_index = roce ? sim::vnic::routed_gid_index : 0;
  address.is_global = roce;
  address.port_num = 1;
  return address;
}

/// `masks` are those of the steps to INIT, RTR and, unless it is a DC target, RTS.
void connect(Script& script, bool roce, std::uint32_t handle, std::uint32_t flags,
             const std::vector<std::uint32_t>& masks) {
  ib_uverbs_create_qp asked{};
  asked.pd_handle = handle == xrc_target ? xrcd : pd;
  asked.send_cq_handle = asked.recv_cq_handle = cq;
  asked.srq_handle = srq;
  asked.is_srq = handle == dct;
  asked.qp_type = handle == rc           ? IBV_QPT_RC
                  : handle == ud         ? IBV_QPT_UD
                  : handle == xrc_target ? IBV_QPT_XRC_RECV
                                         : IBV_QPT_DRIVER;
  mlx5_ib_create_qp driver{};
  driver.buf_addr = ring(handle);
  driver.db_addr = dbrec(handle);
  driver.sq_wqe_count = driver.rq_wqe_count = depth;
  driver.rq_wqe_shift = 4;
  driver.flags = flags;
  driver.bfreg_index = Context::number_of(uar);
  driver.access_key = dc_key;
  script.push_back(write(IB_USER_VERBS_CMD_CREATE_QP, join(asked, driver)));

  ib_uverbs_modify_qp change{};
  change.dest = own_address(roce);
  change.qp_handle = handle;
  change.dest_qp_num = qpn(handle);
  change.qp_access_flags = 15;
  change.path_mtu = IBV_MTU_1024;
  change.max_rd_atomic = change.max_dest_rd_atomic = change.port_num = 1;
  for (const std::uint32_t mask : masks) {
    ++change.qp_state;
    change.attr_mask = mask | IBV_QP_STATE;
    script.push_back(write(IB_USER_VERBS_CMD_MODIFY_QP, join(change)));
  }
}

void connect_through_verbs(Script& script, bool roce) {
  constexpr std::uint32_t port = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
  constexpr std::uint32_t receiving = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER;
  constexpr std::uint32_t sending = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
  connect(script, roce, rc, 0,
          {port | IBV_QP_ACCESS_FLAGS,
           receiving | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC, sending});
  connect(script, roce, dct, MLX5_QP_FLAG_TYPE_DCT, {port | IBV_QP_ACCESS_FLAGS, receiving});
  connect(script, roce, dci, MLX5_QP_FLAG_TYPE_DCI, {port, IBV_QP_PATH_MTU, sending});
}

void connect_through_devx(Script& script, bool roce) {
  const auto number = Context::number_of;
  script.push_back(firmware(MLX5_IB_METHOD_DEVX_OBJ_CREATE, 0, 0x400,
                            {{cq_context + 0x40, number(umem)},
                             {cq_context + 0x68, 4},
                             {cq_context + 0x80, number(uar)},
                             {cq_context + 0xc0, sim::vnic::firmware::event_queue},
                             {cq_context + 0x200, dbrec(devx_cq)},
                             {0x2c0, ring(devx_cq)},
                             {0x2e0, number(umem)}}));
  script.push_back(firmware(MLX5_IB_METHOD_DEVX_OBJ_CREATE, 0, 0x500,
                            {{qp_context + 0x15, 3},
                             {qp_context + 0x40, number(pd)},
                             {qp_context + 0x4d, 4},
                             {qp_context + 0x55, 4},
                             {qp_context + 0x80, number(uar)},
                             {qp_context + 0x400, number(devx_cq)},
                             {qp_context + 0x500, number(devx_cq)},
                             {qp_context + 0x540, dbrec(devx_qp)},
                             {qp_context + 0x740, number(umem)},
                             {0x840, ring(devx_qp)},
                             {0x860, number(umem)}}));
  const std::vector<Field> connection{{0x60, qpn(devx_qp)},
                                      {0xa0, 0x0e},
                                      {qp_context + 0x43, IBV_MTU_1024},
                                      {qp_context + 0xc0, qpn(devx_qp)},
                                      {qp_context + 0x493, 0x0f},
                                      {path + 0x40, vnic_lid},
                                      {path + 0x50, own_address(roce).sgid_index},
                                      {path + 0x100, 0xffffc6120000 | vnic_lid},
                                      {path + 0x130, 1},
                                      {path + 0x160, 0x02be1f000000 | vnic_lid}};
  for (const std::uint16_t opcode : std::array<std::uint16_t, 3>{0x502, 0x503, 0x504})
    script.push_back(firmware(MLX5_IB_METHOD_DEVX_OBJ_MODIFY, devx_qp, opcode, connection));
  script.push_back(firmware(MLX5_IB_METHOD_DEVX_OBJ_QUERY, devx_qp, 0x50b, {connection[0]}));
}

void query(Script& script, bool roce) {
  ib_uverbs_create_ah address{};
  address.pd_handle = pd;
  std::ranges::copy(sim::gid_of(vnic_lid), address.attr.grh.dgid);
  address.attr.is_global = roce;
  address.attr.port_num = 1;
  script.push_back(write(IB_USER_VERBS_CMD_CREATE_AH, join(address)));
  script.push_back(
      {VnicStep::Kind::write, join(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_CMD_QUERY_DEVICE,
                                   __u16{1}, __u16{reply_bytes / 8}, ib_uverbs_ex_cmd_hdr{}, 0UL)});
  script.push_back(write_about(IB_USER_VERBS_CMD_QUERY_PORT, 1));
  script.push_back(write_about(IB_USER_VERBS_CMD_QUERY_QP, rc));
  script.push_back(write_about(IB_USER_VERBS_CMD_QUERY_SRQ, srq));
  script.push_back(ioctl(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY,
                         {{UVERBS_ATTR_QUERY_GID_ENTRY_PORT, 1},
                          {UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX},
                          {UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, 0, reply_bytes}}));
  script.push_back(ioctl(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE,
                         {{UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE, 32},
                          {UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, 0, reply_bytes},
                          {UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES}}));
  script.push_back(
      ioctl(MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_QUERY_EQN,
            {{MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC}, {MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN}}));
  script.push_back(firmware(MLX5_IB_METHOD_DEVX_OTHER, 0, 0x100, {}));
}

/// Each queue sends to itself, or to the DC target.
void post(Script& script, bool roce, std::uint32_t handle) {
  const Bytes vector =
      join(sim::address_vector_of(vnic_lid, qpn(handle == ud ? ud : dct), {.roce = roce}));
  const Bytes remote = join(htobe64(data + 0x1000), htobe32(key), 0U);
  const Bytes local = join(htobe32(8), htobe32(key), htobe64(data));
  const Bytes receive = join(htobe32(64), htobe32(key), htobe64(data + 64));
  const Bytes operands = join(htobe64(1), 0UL);
  const std::pair<std::uint32_t, std::vector<Bytes>> wqes[] = {
      {MLX5_OPCODE_RDMA_WRITE, {remote, local}},
      {MLX5_OPCODE_RDMA_READ, {remote, local}},
      {MLX5_OPCODE_ATOMIC_FA, {remote, operands, local}},
      {MLX5_OPCODE_SEND_IMM, {local}}};
  std::uint32_t index = 0;
  for (const auto& [opcode, parts] : wqes) {
    Bytes body;
    if (handle == ud && opcode != MLX5_OPCODE_SEND_IMM) continue;
    if (handle == dci || handle == ud) {
      body = join(htobe64(dc_key));
      body.insert(body.end(), vector.begin() + 8, vector.begin() + (roce ? 48 : 16));
    }
    for (const Bytes& part : parts) body.insert(body.end(), part.begin(), part.end());
    const auto segments = static_cast<std::uint32_t>(1 + body.size() / 16);
    const std::uint64_t wqebb = ring(handle) + receive_bytes + 64 * index;
    const std::uint32_t first = index;
    index += (segments + 3) / 4;
    VnicStep step{VnicStep::Kind::doorbell, {}};
    step.stores = {{wqebb, join(htobe32(first << 8 | opcode), htobe32(qpn(handle) << 8 | segments),
                                htobe32(MLX5_WQE_CTRL_CQ_UPDATE), 0U)},
                   {wqebb + 16, body},
                   {dbrec(handle) + 4, join(htobe32(index))}};
    // One queue's send finds no receive.
    if (opcode == MLX5_OPCODE_SEND_IMM && handle != devx_qp) {
      step.stores.push_back({handle == dci ? ring(srq) + 16 : ring(handle), receive});
      step.stores.push_back({dbrec(handle == dci ? 0U + srq : handle), join(htobe32(1))});
    }
    script.push_back(step);
  }
}

/// A UMR, a write through its window and a WAIT, behind the four WQEs that post() has put on RC.
void bind_window(Script& script) {
  mlx5_wqe_umr_ctrl_seg control{};
  control.flags = MLX5_WQE_UMR_CTRL_FLAG_INLINE;
  control.klm_octowords = htobe16(1);
  control.mkey_mask = htobe64(MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE | MLX5_WQE_UMR_CTRL_MKEY_MASK_LEN |
                              MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_WRITE);
  const std::array<std::uint64_t, 8> context{MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_WRITE << 16,
                                             0, 0, htobe64(64)};
  constexpr std::uint32_t window_key = 0x200;
  const auto start = [](std::uint32_t index, std::uint32_t opcode, std::uint32_t segments,
                        std::uint32_t last) {
    return join(htobe32(index << 8 | opcode), htobe32(qpn(rc) << 8 | segments),
                htobe32(MLX5_WQE_CTRL_CQ_UPDATE), htobe32(last));
  };
  const Bytes local = join(htobe32(64), htobe32(key), htobe64(data));
  const std::uint64_t wqebb = ring(rc) + receive_bytes + 4 * 64;
  VnicStep step{VnicStep::Kind::doorbell, {}};
  step.stores = {{wqebb, start(4, MLX5_OPCODE_UMR, 9, window_key)},
                 {wqebb + 16, join(control, context)},
                 {wqebb + 128, local},
                 {wqebb + 192, start(7, MLX5_OPCODE_RDMA_WRITE, 3, 0)},
                 {wqebb + 208, join(0UL, htobe32(window_key), 0U)},
                 {wqebb + 224, local},
                 {wqebb + 256, start(8, 0x0f, 2, 0)},
                 {wqebb + 272, join(0UL, 0U, htobe32(Context::number_of(cq)))},
                 {dbrec(rc) + 4, join(htobe32(9))}};
  script.push_back(step);
}

void make_the_rest(Script& script, bool roce) {
  const auto number = Context::number_of;
  connect(script, roce, ud, 0, {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN});
  script.push_back(write(IB_USER_VERBS_CMD_ALLOC_MW, join(0UL, 0U + pd, 0U + IBV_MW_TYPE_2)));
  constexpr std::size_t queue = 0x280;
  script.push_back(firmware(MLX5_IB_METHOD_DEVX_OBJ_CREATE, 0, 0x90c,
                            {{0x10c, 1},
                             {queue + 0x60, number(pd)},
                             {queue + 0xc0, dbrec(rmp)},
                             {queue + 0x110, 5},
                             {queue + 0x120, 4},
                             {queue + 0x160, number(umem)},
                             {queue + 0x180, number(umem)},
                             {queue + 0x1c0, ring(rmp)}}));
  script.push_back(firmware(MLX5_IB_METHOD_DEVX_OBJ_CREATE, 0, 0x710,
                            {{0xe0, number(cq)},
                             {0x140, number(rmp)},
                             {0x160, number(pd)},
                             {0x1c8, IBV_MTU_1024},
                             {0x1d0, 1}}));
  script.push_back(firmware(MLX5_IB_METHOD_DEVX_OBJ_CREATE, 0, 0x200,
                            {{0x98, 0x7e},
                             {0xb8, 0xffffff},
                             {0x100, number(pd)},
                             {0x180, 64},
                             {0x240, 1},
                             {0x320, 1},
                             {0x8a0, 64},
                             {0x8c0, key},
                             {0x900, data}}));
  script.push_back(ioctl(UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC,
                         {{UVERBS_ATTR_ALLOC_DM_HANDLE},
                          {UVERBS_ATTR_ALLOC_DM_LENGTH, 64},
                          {UVERBS_ATTR_ALLOC_DM_ALIGNMENT},
                          {MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET},
                          {MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX}}));
  script.push_back(write(IB_USER_VERBS_CMD_OPEN_XRCD, join(0UL, -1, 0)));
  script.push_back(write(IB_USER_VERBS_CMD_CREATE_XSRQ,
                         join(0UL, 0UL, 0U + IBV_SRQT_XRC, 0U + pd, depth - 1, 1U, 0U, 0U,
                              0U + xrcd, 0U + cq, ring(xrc_srq), dbrec(xrc_srq), 0UL, 0UL)));
  connect(script, roce, xrc_target, 0, {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS});
  script.push_back(write(IB_USER_VERBS_CMD_MODIFY_SRQ, join(0U + srq, 0U + IBV_SRQ_LIMIT, 0U, 1U)));
  script.push_back(write(IB_USER_VERBS_CMD_RESIZE_CQ, join(0UL, 0U + cq, 63U, 0xd000UL, 64UL)));
  script.push_back(
      write(IB_USER_VERBS_CMD_REREG_MR,
            join(0UL, 0U + mr, 0U + IBV_REREG_MR_CHANGE_ACCESS, 0UL, 0UL, 0UL, 0U, 15U)));
  script.push_back(firmware(MLX5_IB_METHOD_DEVX_OTHER, 0, roce ? 0x760 : 0x762, {}));
}

/// Identifier 1 listens, 2 connects to it, and 3 is the passive end.
void connect_through_rdma_cm(Script& script) {
  const auto command = [&](std::uint32_t number, const auto& body) {
    script.push_back(
        {VnicStep::Kind::rdma_cm, join(rdma_ucm_cmd_hdr{number, sizeof body, reply_bytes}, body)});
  };
  const auto take_event = [&] { command(RDMA_USER_CM_CMD_GET_EVENT, 0UL); };
  __kernel_sockaddr_storage address{};
  const sockaddr_in loopback{AF_INET, htobe16(7000), {htobe32(INADDR_LOOPBACK)}, {}};
  std::memcpy(&address, &loopback, sizeof loopback);
  rdma_ucm_conn_param parameters{};
  parameters.valid = 1;
  for (const std::uint64_t uid : {1, 2})
    command(RDMA_USER_CM_CMD_CREATE_ID, rdma_ucm_create_id{uid, 0, RDMA_PS_TCP, 0, {}});
  command(RDMA_USER_CM_CMD_BIND, rdma_ucm_bind{1, sizeof loopback, 0, address});
  command(RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{1, 1});
  command(RDMA_USER_CM_CMD_SET_OPTION,
          rdma_ucm_set_option{0, 2, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, 1});
  command(RDMA_USER_CM_CMD_RESOLVE_ADDR,
          rdma_ucm_resolve_addr{2, 0, 0, sizeof loopback, 0, {}, address});
  command(RDMA_USER_CM_CMD_RESOLVE_ROUTE, rdma_ucm_resolve_route{2, 0});
  command(RDMA_USER_CM_CMD_CONNECT, rdma_ucm_connect{parameters, 2, 0, {}});
  for (int event = 0; event < 3; ++event) take_event();
  for (const std::uint32_t what : {0, 1, 2})
    command(RDMA_USER_CM_CMD_QUERY, rdma_ucm_query{0, 3, what});
  command(RDMA_USER_CM_CMD_ACCEPT, rdma_ucm_accept{3, parameters, 3, 0, {}});
  take_event();
  for (const std::uint32_t state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS})
    command(RDMA_USER_CM_CMD_INIT_QP_ATTR, rdma_ucm_init_qp_attr{0, 2, state});
  command(RDMA_USER_CM_CMD_ACCEPT, rdma_ucm_accept{0, {}, 2, 0, {}});
  command(RDMA_USER_CM_CMD_MIGRATE_ID, rdma_ucm_migrate_id{0, 3, 0});
  for (const std::uint32_t id : {2, 3}) command(RDMA_USER_CM_CMD_DISCONNECT, id);
  for (const std::uint32_t id : {1, 2, 3})
    command(RDMA_USER_CM_CMD_DESTROY_ID, rdma_ucm_destroy_id{0, id, 0});
}

void destroy(Script& script) {
  const auto release = [&](std::uint16_t object, std::uint16_t method, std::uint32_t handle) {
    script.push_back(ioctl(object, method, {{MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE, handle}}));
  };
  script.push_back(write_about(IB_USER_VERBS_CMD_DESTROY_AH, ah, false));
  script.push_back(write_about(IB_USER_VERBS_CMD_DEALLOC_MW, window, false));
  for (const std::uint32_t handle : {mkey, devx_dct, rmp, devx_qp, devx_cq})
    release(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY, handle);
  for (const std::uint32_t handle : {xrc_target, ud, dci, dct, rc})
    script.push_back(write_about(IB_USER_VERBS_CMD_DESTROY_QP, handle));
  release(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG, umem);
  for (const std::uint32_t handle : {srq, xrc_srq})
    script.push_back(write_about(IB_USER_VERBS_CMD_DESTROY_SRQ, handle));
  script.push_back(write_about(IB_USER_VERBS_CMD_CLOSE_XRCD, xrcd, false));
  script.push_back(write_about(IB_USER_VERBS_CMD_DESTROY_CQ, cq));
  release(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, uar);
  script.push_back(write_about(IB_USER_VERBS_CMD_DEREG_MR, mr, false));
  script.push_back(write_about(IB_USER_VERBS_CMD_DEALLOC_PD, pd, false));
}

}  // namespace

std::vector<VnicStep> vnic_script(bool roce) {
  Script script;
  open_device(script);
  connect_through_verbs(script, roce);
  connect_through_devx(script, roce);
  query(script, roce);
  make_the_rest(script, roce);
  for (const std::uint32_t handle : {rc, dci, devx_qp, ud}) post(script, roce, handle);
  bind_window(script);
  destroy(script);
  connect_through_rdma_cm(script);
  return script;
}

}  // namespace belfry::fuzz
