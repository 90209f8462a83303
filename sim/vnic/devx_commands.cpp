// The kernel's part of DEVX: umems, event channels, and passing commands on to the firmware.
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include <vector>

#include "sim/vnic/ioctl_commands.hpp"

namespace belfry::sim::vnic {
namespace {

/// A copy, since software may give the same buffer for the reply.
std::vector<std::byte> firmware_command(const Attributes& attributes, std::uint32_t id) {
  const std::span<const std::byte> bytes = attributes.in(id);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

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
  attributes.reply(MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, Context::number_of(context.next_handle()));
  attributes.add(MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, context, std::move(pin));
}

void deregister_umem(Context& context, const Attributes& attributes) {
  context.remove<Pin>(attributes.handle(MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE));
}

void query_event_queue(Context& /*context*/, const Attributes& attributes) {
  require_at_most("the completion vector", attributes.number(MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC),
                  0);
  attributes.reply(MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, firmware::event_queue);
}

void open_devx_events(Context& context, const Attributes& attributes) {
  const std::uint64_t flags = attributes.number(MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_FLAGS);
  require_at_most("an event channel's flags", flags, MLX5_IB_UAPI_DEVX_CR_EV_CH_FLAGS_OMIT_DATA);
  const std::span<std::byte> place = attributes.data(MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE);
  auto channel = std::make_shared<DevxChannel>();
  channel->omits_data = flags != 0;
  const int descriptor = channel->channel.hand_out();
  context.devx_channels[descriptor] = std::move(channel);
  write_clipped(place, std::int64_t{descriptor});
}

void subscribe(Context& context, const Attributes& attributes) {
  const auto descriptor =
      static_cast<int>(attributes.handle(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_HANDLE));
  const auto channel = context.devx_channels.find(descriptor);
  if (channel == context.devx_channels.end())
    refuse(EBADF, "descriptor {} is no DEVX event channel", descriptor);
  if (!attributes.has(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE) ||
      attributes.has(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_NUM)) {
    refuse(EOPNOTSUPP, "the device sends only an object's events, and only to the channel itself");
  }
  const auto object =
      context.get<Object>(attributes.handle(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE));
  const std::span list = attributes.in(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST);
  require_at_most("the number of events", list.size() / sizeof(FirmwareEvent), 16);
  const std::uint64_t cookie = attributes.has(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE)
                                   ? attributes.number(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE)
                                   : 0;
  for (std::size_t at = 0; at < list.size(); at += sizeof(FirmwareEvent)) {
    const auto event = read_padded<FirmwareEvent>(list.subspan(at));
    if (auto* queue = dynamic_cast<Cq*>(object.get());
        queue != nullptr && event == FirmwareEvent::completion)
      queue->expect_arming();
    object->subscribers.add(channel->second, event, cookie);
  }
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
  context.remove<Object>(attributes.handle(MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE), /*by_devx=*/true);
}

void modify_object(Context& context, const Attributes& attributes) {
  const auto in = firmware_command(attributes, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN);
  firmware::modify(context.device(),
                   *context.get<Object>(attributes.handle(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE)), in,
                   attributes.out(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT));
}

void query_object(Context& context, const Attributes& attributes) {
  const auto in = firmware_command(attributes, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN);
  firmware::query(*context.get<Object>(attributes.handle(MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE)), in,
                  attributes.out(MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT));
}

}  // namespace belfry::sim::vnic
