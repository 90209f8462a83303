// The commands on memory regions, memory windows and device memory.
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include "hal/gpu/cuda/driver.hpp"
#include "sim/vnic/gpu_memory.hpp"
#include "sim/vnic/ioctl_commands.hpp"
#include "sim/vnic/keys.hpp"
#include "sim/vnic/write_commands.hpp"

namespace belfry::sim::vnic {
namespace {

hal::Access checked_access(std::uint64_t flags) {
  const auto has = [&](std::uint64_t some) { return (flags & some) != 0; };
  const hal::Access access{has(IBV_ACCESS_LOCAL_WRITE), has(IBV_ACCESS_REMOTE_READ),
                           has(IBV_ACCESS_REMOTE_WRITE), has(IBV_ACCESS_REMOTE_ATOMIC)};
  constexpr std::uint64_t known = (2 * IBV_ACCESS_HUGETLB - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE;
  if (has(~known)) refuse(EINVAL, "access flags {:#x} are unknown", flags & ~known);
  if (has(IBV_ACCESS_ON_DEMAND)) refuse(EOPNOTSUPP, "the device has no on-demand paging");
  if ((access.remote_write || access.remote_atomic) && !access.local_write) {
    refuse(EINVAL, "remote write or atomic access needs local write access too");
  }
  return access;
}

/// Gives `setup` this memory, with the access that it has.
std::shared_ptr<Pin> pin_for(Key::Setup& setup, Device& device, const Source& source,
                             std::uint64_t iova) {
  if ((source.start ^ iova) % hal::page_bytes() != 0) {
    refuse(EINVAL, "address {:#x} and iova {:#x} are at different places in a page", source.start,
           iova);
  }
  auto pin = std::make_shared<Pin>(device, source, setup.region.access.local_write);
  setup.memory = pin;
  setup.region = {
      .bytes = pin->bytes(), .address = iova, .access = setup.region.access, .owner = pin->owner()};
  return pin;
}

/// `domain` is a handle.
std::shared_ptr<Key> make_key(Context& context, std::uint64_t domain, const Source& source,
                              std::uint64_t iova, std::uint64_t access_flags) {
  Key::Setup setup{
      context.get<Domain>(domain), {}, {.bytes = {}, .access = checked_access(access_flags)}};
  const std::shared_ptr<Pin> pin = pin_for(setup, context.device(), source, iova);
  auto key = std::make_shared<Key>(context.device(), std::move(setup));
  const bool relaxed = (access_flags & IB_UVERBS_ACCESS_RELAXED_ORDERING) != 0;
  context.device().log(fmt::format("key {:#x} has {} bytes of {} at {:#x}{}", key->value(),
                                   source.bytes, pin->whereabouts(), iova,
                                   relaxed ? ", with relaxed ordering" : ""));
  return key;
}

}  // namespace

void register_memory(const Call& call) {
  const auto asked = call.read<ib_uverbs_reg_mr>();
  auto key = make_key(call.context, asked.pd_handle, {asked.start, asked.length}, asked.hca_va,
                      asked.access_flags);
  ib_uverbs_reg_mr_resp reply{};
  reply.lkey = reply.rkey = key->value();
  reply.mr_handle = call.context.add(std::move(key));
  write_clipped(call.out, reply);
}

void reregister_memory(const Call& call) {
  const auto asked = call.read<ib_uverbs_rereg_mr>();
  const auto changes = [flags = asked.flags](std::uint32_t what) { return (flags & what) != 0; };
  if (asked.flags == 0) refuse(EINVAL, "a re-registration changes nothing");
  if (changes(~std::uint32_t{IBV_REREG_MR_FLAGS_SUPPORTED}))
    refuse(EOPNOTSUPP, "re-registration flags {:#x} are unknown", asked.flags);
  const auto key = call.context.get<Key>(asked.mr_handle);
  Key::Setup setup = key->setup();
  const auto pin = std::dynamic_pointer_cast<Pin>(setup.memory);
  if (!pin || pin->is_dma_buf())
    refuse(EOPNOTSUPP, "neither device memory nor a dma-buf can be registered anew");
  if (changes(IBV_REREG_MR_CHANGE_PD)) setup.domain = call.context.get<Domain>(asked.pd_handle);
  if (changes(IBV_REREG_MR_CHANGE_ACCESS)) setup.region.access = checked_access(asked.access_flags);
  if (changes(IBV_REREG_MR_CHANGE_TRANSLATION)) {
    pin_for(setup, call.device, {asked.start, asked.length}, asked.hca_va);
  } else if (setup.region.access.local_write && !pin->writable()) {
    pin_for(setup, call.device, pin->source(), setup.region.address);
  }
  key->change(std::move(setup));
  write_clipped(call.out, std::array{key->value(), key->value()});
}

void allocate_window(const Call& call) {
  const auto asked = call.read<ib_uverbs_alloc_mw>();
  if (asked.mw_type != IBV_MW_TYPE_1 && asked.mw_type != IBV_MW_TYPE_2)
    refuse(EINVAL, "there are no memory windows of type {}", asked.mw_type);
  auto window = std::make_shared<KeyOfKeys>(
      call.device, call.context.get<Domain>(asked.pd_handle),
      IndirectKey{.takes_updates = true,
                  .remotely_invalidatable = asked.mw_type == IBV_MW_TYPE_2,
                  .most_entries = 4});
  const std::uint32_t key = window->value();
  write_clipped(call.out, std::array{call.context.add(std::move(window)), key});
}

void query_region(Context& context, const Attributes& attributes) {
  const auto key = context.get<Key>(attributes.handle(UVERBS_ATTR_QUERY_MR_HANDLE));
  const hal::Region& region = key->setup().region;
  attributes.reply(UVERBS_ATTR_QUERY_MR_RESP_LKEY, key->value());
  attributes.reply(UVERBS_ATTR_QUERY_MR_RESP_RKEY, key->value());
  attributes.reply(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, std::uint64_t{region.bytes.size()});
  if (attributes.has(UVERBS_ATTR_QUERY_MR_RESP_IOVA))
    attributes.reply(UVERBS_ATTR_QUERY_MR_RESP_IOVA, region.address);
}

void register_dma_buf(Context& context, const Attributes& attributes) {
  const auto descriptor = static_cast<int>(attributes.number(UVERBS_ATTR_REG_DMABUF_MR_FD));
  // Stacks ask in this way whether dma-bufs work, and then do not fall back on peer memory.
  if (descriptor < 0 && hal::cuda_driver::is_loaded())
    refuse(EOPNOTSUPP, "the device cannot map the dma-bufs of NVIDIA's driver");
  auto key = make_key(context, attributes.handle(UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE),
                      {attributes.number(UVERBS_ATTR_REG_DMABUF_MR_OFFSET),
                       attributes.number(UVERBS_ATTR_REG_DMABUF_MR_LENGTH), descriptor},
                      attributes.number(UVERBS_ATTR_REG_DMABUF_MR_IOVA),
                      attributes.number(UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS));
  attributes.reply(UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY, key->value());
  attributes.reply(UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, key->value());
  attributes.add(UVERBS_ATTR_REG_DMABUF_MR_HANDLE, context, std::move(key));
}

void allocate_device_memory(Context& context, const Attributes& attributes) {
  if (attributes.has(MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE) &&
      attributes.number(MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE) != MLX5_IB_UAPI_DM_TYPE_MEMIC) {
    refuse(EOPNOTSUPP, "the device has no steering memory");
  }
  require_at_most("the alignment's logarithm", attributes.number(UVERBS_ATTR_ALLOC_DM_ALIGNMENT),
                  12);
  auto memory = std::make_shared<DeviceMemory>(context.device(), context.file(),
                                               attributes.number(UVERBS_ATTR_ALLOC_DM_LENGTH));
  attributes.reply(MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, std::uint64_t{0});
  attributes.reply(MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX, memory->page_index());
  attributes.add(UVERBS_ATTR_ALLOC_DM_HANDLE, context, std::move(memory));
}

void query_device_memory(Context& context, const Attributes& attributes) {
  const auto memory =
      context.get<DeviceMemory>(attributes.handle(MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE));
  attributes.reply(MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET, std::uint64_t{0});
  attributes.reply(MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX, memory->page_index());
  attributes.reply(MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH, std::uint64_t{memory->bytes().size()});
}

void free_device_memory(Context& context, const Attributes& attributes) {
  context.remove<DeviceMemory>(attributes.handle(UVERBS_ATTR_FREE_DM_HANDLE));
}

void register_device_memory(Context& context, const Attributes& attributes) {
  const auto memory = context.get<DeviceMemory>(attributes.handle(UVERBS_ATTR_REG_DM_MR_DM_HANDLE));
  const std::uint64_t offset = attributes.number(UVERBS_ATTR_REG_DM_MR_OFFSET);
  const std::uint64_t bytes = attributes.number(UVERBS_ATTR_REG_DM_MR_LENGTH);
  const std::uint64_t flags = attributes.number(UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS);
  if ((flags & IBV_ACCESS_ZERO_BASED) == 0) refuse(EINVAL, "device memory must be zero-based");
  if (offset > memory->bytes().size() || bytes > memory->bytes().size() - offset) {
    refuse(EINVAL, "{} bytes at offset {} do not fit device memory of {}", bytes, offset,
           memory->bytes().size());
  }
  auto key = std::make_shared<Key>(
      context.device(),
      Key::Setup{
          context.get<Domain>(attributes.handle(UVERBS_ATTR_REG_DM_MR_PD_HANDLE)),
          memory,
          {.bytes = memory->bytes().subspan(offset, bytes), .access = checked_access(flags)}});
  attributes.reply(UVERBS_ATTR_REG_DM_MR_RESP_LKEY, key->value());
  attributes.reply(UVERBS_ATTR_REG_DM_MR_RESP_RKEY, key->value());
  attributes.add(UVERBS_ATTR_REG_DM_MR_HANDLE, context, std::move(key));
}

}  // namespace belfry::sim::vnic
