// The commands that need ioctl(): setting up, GID queries, dma-bufs, UAR pages and DEVX. The rest
// are declined, which makes libibverbs send them by write().
#include <net/if.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "sim/vnic/commands.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"

namespace belfry::sim::vnic {
namespace {

class Attributes {
 public:
  Attributes(UserMemory& memory, std::span<std::byte> list) : memory_(&memory), list_(list) {}

  [[nodiscard]] bool has(std::uint32_t id) const { return !find(id).empty(); }

  /// Up to 8 bytes travel in the attribute itself.
  [[nodiscard]] std::span<const std::byte> in(std::uint32_t id) const {
    const auto attribute = read_padded<ib_uverbs_attr>(get(id));
    if (attribute.len <= sizeof attribute.data) return data(id).first(attribute.len);
    return memory_->reach(attribute.data, attribute.len);
  }
  [[nodiscard]] std::uint64_t number(std::uint32_t id) const {
    return read_padded<std::uint64_t>(in(id));
  }

  /// Zeroed.
  [[nodiscard]] std::span<std::byte> out(std::uint32_t id) const {
    auto attribute = read_padded<ib_uverbs_attr>(get(id));
    const std::span<std::byte> room = memory_->reach(attribute.data, attribute.len);
    attribute.flags |= UVERBS_ATTR_F_VALID_OUTPUT;
    write_clipped(get(id), attribute);
    std::ranges::fill(room, std::byte{});
    return room;
  }

  /// Where an object's handle travels, in either direction.
  [[nodiscard]] std::span<std::byte> data(std::uint32_t id) const {
    return get(id).subspan(offsetof(ib_uverbs_attr, data));
  }
  [[nodiscard]] std::uint64_t handle(std::uint32_t id) const {
    return read_padded<std::uint64_t>(data(id));
  }

 private:
  [[nodiscard]] std::span<std::byte> find(std::uint32_t id) const {
    for (std::size_t offset = 0; offset < list_.size(); offset += sizeof(ib_uverbs_attr)) {
      const std::span<std::byte> attribute = list_.subspan(offset, sizeof(ib_uverbs_attr));
      if (read_padded<ib_uverbs_attr>(attribute).attr_id == id) return attribute;
    }
    return {};
  }
  [[nodiscard]] std::span<std::byte> get(std::uint32_t id) const {
    if (!has(id)) refuse(EINVAL, "attribute {:#x} is missing", id);
    return find(id);
  }

  UserMemory* memory_;
  std::span<std::byte> list_;
};

/// Unless it gets this answer, libibverbs strips relaxed ordering from every registration.
void get_context(Context& context, const Attributes& attributes) {
  write_clipped(attributes.out(UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS), std::uint32_t{1});
  write_clipped(attributes.out(UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT),
                std::uint64_t{IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS});
  set_up_context(context, attributes.in(UVERBS_ATTR_UHW_IN), attributes.out(UVERBS_ATTR_UHW_OUT));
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
  write_clipped(attributes.out(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY), *entry);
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
  write_clipped(attributes.out(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES), count);
}

void allocate_uar(Context& context, const Attributes& attributes) {
  require_at_most("the UAR's type", attributes.number(MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE),
                  MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC);
  const std::uint64_t number = Context::number_of(context.next_handle());
  write_clipped(attributes.out(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET), number * hal::page_bytes());
  write_clipped(attributes.out(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH), hal::page_bytes());
  write_clipped(attributes.out(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID), number);
  const std::span<std::byte> handle = attributes.data(MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);
  write_clipped(handle, std::uint64_t{context.add(std::make_shared<Uar>())});
}

void free_uar(Context& context, const Attributes& attributes) {
  context.remove<Uar>(attributes.handle(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE));
}

void register_dma_buf(Context& context, const Attributes& attributes) {
  auto key = make_key(
      context, attributes.handle(UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE),
      {attributes.number(UVERBS_ATTR_REG_DMABUF_MR_OFFSET),
       attributes.number(UVERBS_ATTR_REG_DMABUF_MR_LENGTH),
       static_cast<int>(attributes.number(UVERBS_ATTR_REG_DMABUF_MR_FD))},
      attributes.number(UVERBS_ATTR_REG_DMABUF_MR_IOVA),
      static_cast<std::uint32_t>(attributes.number(UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS)));
  write_clipped(attributes.out(UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY), key->value());
  write_clipped(attributes.out(UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY), key->value());
  const std::span<std::byte> handle = attributes.data(UVERBS_ATTR_REG_DMABUF_MR_HANDLE);
  write_clipped(handle, std::uint64_t{context.add(std::move(key))});
}

void register_umem(Context& context, const Attributes& attributes) {
  Source source{attributes.number(MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR),
                attributes.number(MLX5_IB_ATTR_DEVX_UMEM_REG_LEN)};
  if (attributes.has(MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD)) {
    source.dma_buf = static_cast<int>(attributes.handle(MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD));
  }
  const bool writable =
      (attributes.number(MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS) & IBV_ACCESS_LOCAL_WRITE) != 0;
  auto pin = std::make_shared<Pin>(context.device(), source, writable,
                                   attributes.has(MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP)
                                       ? attributes.number(MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP)
                                       : ~0ULL);
  write_clipped(attributes.out(MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID),
                Context::number_of(context.next_handle()));
  const std::span<std::byte> handle = attributes.data(MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE);
  write_clipped(handle, std::uint64_t{context.add(std::move(pin))});
}

void deregister_umem(Context& context, const Attributes& attributes) {
  context.remove<Pin>(attributes.handle(MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE));
}

void query_event_queue(Context& /*context*/, const Attributes& attributes) {
  require_at_most("the completion vector", attributes.number(MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC),
                  0);
  write_clipped(attributes.out(MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN), firmware::event_queue);
}

/// A copy, since software may give the same buffer for the reply.
std::vector<std::byte> firmware_command(const Attributes& attributes, std::uint32_t id) {
  const std::span<const std::byte> bytes = attributes.in(id);
  return {bytes.begin(), bytes.end()};
}

void general_command(Context& context, const Attributes& attributes) {
  const auto in = firmware_command(attributes, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN);
  firmware::run_general(context, in, attributes.out(MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT));
}

void create_object(Context& context, const Attributes& attributes) {
  const auto in = firmware_command(attributes, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN);
  const std::span<std::byte> handle = attributes.data(MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE);
  write_clipped(handle, std::uint64_t{firmware::create(
                            context, in, attributes.out(MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT))});
}

void destroy_object(Context& context, const Attributes& attributes) {
  const std::uint64_t handle = attributes.handle(MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE);
  if (context.find<Cq>(handle)) {
    context.remove<Cq>(handle);
  } else {
    context.remove<Qp>(handle);
  }
}

void modify_object(Context& context, const Attributes& attributes) {
  const auto in = firmware_command(attributes, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN);
  firmware::modify(context.device(),
                   *context.get<Qp>(attributes.handle(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE)), in,
                   attributes.out(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT));
}

void query_object(Context& context, const Attributes& attributes) {
  const auto in = firmware_command(attributes, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN);
  firmware::query(*context.get<Qp>(attributes.handle(MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE)), in,
                  attributes.out(MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT));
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
    {MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, allocate_uar, false},
    {MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, free_uar, false},
    {MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG, register_umem},
    {MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG, deregister_umem},
    {MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_QUERY_EQN, query_event_queue},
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
