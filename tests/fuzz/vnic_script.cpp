#include "tests/fuzz/vnic_script.hpp"

#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <algorithm>
#include <array>
#include <span>

#include "sim/vnic/commands.hpp"
#include "sim/vnic/port_tables.hpp"

namespace belfry::fuzz {
namespace {

using Bytes = std::vector<std::byte>;
using Script = std::vector<VnicStep>;
using sim::vnic::Context;

// The device gives out handles and queue numbers in turn.
enum : std::uint8_t { pd = 1, mr, uar, cq, srq, umem, rc, dct, dci, devx_cq, devx_qp, ah };
static_assert(uar == vnic_uar_handle);
constexpr std::uint32_t qpn(std::uint32_t handle) {
  return sim::PortState::first_qpn + std::min<std::uint32_t>(handle - rc, 3);
}
constexpr std::uint32_t key = 0x15a;
constexpr std::uint64_t dc_key = 7;

// Replies go to address 0. An object's record and ring follow from its handle.
constexpr std::uint16_t reply_bytes = 0x200;
constexpr std::uint64_t mailbox = 0x400;
constexpr std::uint64_t dbrec(std::uint32_t handle) { return 0x800 + 8 * handle; }
/// Those of DEVX start at a page of their umem.
constexpr std::uint64_t ring(std::uint32_t handle) {
  return handle == devx_qp ? 0x1000 : 0x800 * handle;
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
  constexpr std::uint16_t command_bytes = 0x110;
  constexpr std::uint16_t first = MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE;
  VnicStep step =
      opcode == 0x100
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
  asked.pd_handle = pd;
  asked.send_cq_handle = asked.recv_cq_handle = cq;
  asked.srq_handle = srq;
  asked.is_srq = handle == dct;
  asked.qp_type = handle == rc ? IBV_QPT_RC : IBV_QPT_DRIVER;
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
  const Bytes vector = join(sim::address_vector_of(vnic_lid, qpn(dct), {.roce = roce}));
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
    if (handle == dci) {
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

void destroy(Script& script) {
  const auto release = [&](std::uint16_t object, std::uint16_t method, std::uint32_t handle) {
    script.push_back(ioctl(object, method, {{MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE, handle}}));
  };
  script.push_back(write_about(IB_USER_VERBS_CMD_DESTROY_AH, ah, false));
  release(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY, devx_qp);
  release(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY, devx_cq);
  for (const std::uint32_t handle : {dci, dct, rc})
    script.push_back(write_about(IB_USER_VERBS_CMD_DESTROY_QP, handle));
  release(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG, umem);
  script.push_back(write_about(IB_USER_VERBS_CMD_DESTROY_SRQ, srq));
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
  for (const std::uint32_t handle : {rc, dci, devx_qp}) post(script, roce, handle);
  destroy(script);
  return script;
}

}  // namespace belfry::fuzz
