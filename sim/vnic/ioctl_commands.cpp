// The table of the commands that need ioctl(), and those on contexts, GIDs and UAR pages. The rest
// are declined, which makes libibverbs send them by write().
#include "sim/vnic/ioctl_commands.hpp"

#include <net/if.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/uar.hpp"

namespace belfry::sim::vnic {
namespace {

/// Unless it gets this answer, libibverbs strips relaxed ordering from every registration.
void get_context(Context& context, const Attributes& attributes) {
  attributes.reply(UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, std::uint32_t{1});
  attributes.reply(UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT,
                   std::uint64_t{IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS});
  set_up_context(context, attributes.in(UVERBS_ATTR_UHW_IN), attributes.out(UVERBS_ATTR_UHW_OUT));
}

/// For a context that is imported from a copy of the descriptor.
void query_context(Context& /*context*/, const Attributes& attributes) {
  attributes.reply(UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, std::uint32_t{1});
  attributes.reply(UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT,
                   std::uint64_t{IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS});
  describe_context(attributes.out(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX));
}

void query_domain(Context& context, const Attributes& attributes) {
  attributes.reply(MLX5_IB_ATTR_QUERY_PD_RESP_PDN,
                   context.get<Domain>(attributes.handle(MLX5_IB_ATTR_QUERY_PD_HANDLE))->number);
}

void open_async_events(Context& context, const Attributes& attributes) {
  const std::span<std::byte> descriptor = attributes.data(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE);
  write_clipped(descriptor, std::int64_t{context.async_events->hand_out()});
}

std::optional<ib_uverbs_gid_entry> gid_entry(const Device& device, std::uint32_t index) {
  const std::optional<GidEntry> found = gid_at(device.options(), device.lid(), index);
  if (!found) return std::nullopt;
  ib_uverbs_gid_entry entry{};
  std::memcpy(entry.gid, found->gid.data(), sizeof entry.gid);
  entry.gid_index = index;
  entry.port_num = only_port;
  entry.gid_type = found->type == GidType::infiniband ? IB_UVERBS_GID_TYPE_IB
                   : found->type == GidType::roce_v1  ? IB_UVERBS_GID_TYPE_ROCE_V1
                                                      : IB_UVERBS_GID_TYPE_ROCE_V2;
  entry.netdev_ifindex = device.options().roce ? if_nametoindex("lo") : 0;
  return entry;
}

void query_gid(Context& context, const Attributes& attributes) {
  const std::uint64_t port = attributes.number(UVERBS_ATTR_QUERY_GID_ENTRY_PORT);
  const std::uint64_t index = attributes.number(UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX);
  if (port != only_port) refuse(EINVAL, "there is no port {}", port);
  require_at_most("the GID index", index, gid_table_size(context.device().options()) - 1);
  const auto entry = gid_entry(context.device(), static_cast<std::uint32_t>(index));
  if (!entry) throw Refused(ENODATA, "");
  attributes.reply(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, *entry);
}

void query_gid_table(Context& context, const Attributes& attributes) {
  const std::uint64_t stride = attributes.number(UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE);
  std::span<std::byte> room = attributes.out(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES);
  std::uint32_t count = 0;
  for (; const auto entry = gid_entry(context.device(), count); ++count) {
    if (stride == 0 || room.size() < stride)
      refuse(EINVAL, "there is room for only {} GIDs", count);
    write_clipped(room.first(stride), *entry);
    room = room.subspan(stride);
  }
  attributes.reply(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, count);
}

void allocate_uar(Context& context, const Attributes& attributes) {
  require_at_most("the UAR's type", attributes.number(MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE),
                  MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC);
  auto uar = std::make_shared<Uar>(context.device(), context.file());
  attributes.reply(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, uar->page().first() * hal::page_bytes());
  attributes.reply(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, hal::page_bytes());
  attributes.reply(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, Context::number_of(context.next_handle()));
  attributes.add(MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, context, std::move(uar));
}

void free_uar(Context& context, const Attributes& attributes) {
  context.remove<Uar>(attributes.handle(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE));
}

struct Method {
  std::uint16_t object;
  std::uint16_t method;
  void (*run)(Context&, const Attributes&);
  bool needs_devx = true;
};

constexpr Method methods[] = {
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, get_context, false},
    {UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, open_async_events, false},
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY, query_gid, false},
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE, query_gid_table, false},
    {UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, register_dma_buf, false},
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT, query_context, false},
    {UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, create_cq_by_ioctl, false},
    {UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE, create_srq_by_ioctl, false},
    {UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE, create_qp_by_ioctl, false},
    {UVERBS_OBJECT_PD, MLX5_IB_METHOD_PD_QUERY, query_domain, false},
    {UVERBS_OBJECT_MR, UVERBS_METHOD_QUERY_MR, query_region, false},
    {UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG, register_device_memory, false},
    {UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, allocate_device_memory, false},
    {UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE, free_device_memory, false},
    {UVERBS_OBJECT_DM, MLX5_IB_METHOD_DM_QUERY, query_device_memory, false},
    {MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, allocate_uar, false},
    {MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, free_uar, false},
    {MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG, register_umem},
    {MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG, deregister_umem},
    {MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_QUERY_EQN, query_event_queue},
    {MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD, MLX5_IB_METHOD_DEVX_ASYNC_EVENT_FD_ALLOC,
     open_devx_events},
    {MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT, subscribe},
    {MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER, general_command},
    {MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE, create_object},
    {MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY, destroy_object},
    {MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY, modify_object},
    {MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY, query_object},
};

}  // namespace

void run_ioctl(Context& context, std::span<std::byte> command) {
  const auto header = read_padded<ib_uverbs_ioctl_hdr>(command);
  if (header.length != command.size() ||
      command.size() != sizeof header + header.num_attrs * sizeof(ib_uverbs_attr)) {
    refuse(EINVAL, "an ioctl of {} bytes claims {} attributes", command.size(), header.num_attrs);
  }
  for (const Method& method : methods) {
    if (method.object != header.object_id || method.method != header.method_id) continue;
    if (!context.async_events && method.run != get_context)
      refuse(EINVAL, "the context has not been set up");
    if (method.needs_devx && !context.devx) refuse(EINVAL, "the context was opened without DEVX");
    method.run(context, {context.device().memory(), command.subspan(sizeof header)});
    return;
  }
  throw Refused(EPROTONOSUPPORT, "");
}

}  // namespace belfry::sim::vnic
