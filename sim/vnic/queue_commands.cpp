// The write() commands on CQs, SRQs and XRC domains.
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include <bit>

#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/write_commands.hpp"

namespace belfry::sim::vnic {
namespace {

/// Gives the ring's depth.
std::uint32_t check_cq_size(std::uint32_t cqes, std::uint32_t cqe_bytes) {
  require_at_most("the number of CQEs", cqes, limits::completion_depth - 1);
  if (cqe_bytes != 64 && cqe_bytes != 128) refuse(EINVAL, "a CQE has {} bytes", cqe_bytes);
  return std::bit_ceil(cqes + 1);
}

void make_srq(const Call& call, const ib_uverbs_create_xsrq& asked) {
  const auto driver = read_padded<mlx5_ib_create_srq>(call.driver_in);
  constexpr std::uint32_t segment = hal::mlx5::segment_bytes;
  require_at_most("max_wr", asked.max_wr, limits::queue_depth - 1);
  require_at_most("max_sge", asked.max_sge, limits::receive_stride / segment - 1);
  Srq::Setup setup{.number = Context::number_of(call.context.next_handle()),
                   .domain = call.context.get<Domain>(asked.pd_handle),
                   .depth = std::bit_ceil(asked.max_wr + 1),
                   .stride = std::bit_ceil(segment * (1 + std::max(asked.max_sge, 1U))),
                   .events = {call.context.async_events, asked.user_handle}};
  setup.entries =
      Place::ring(call.device, driver.buf_addr, std::uint64_t{setup.depth} * setup.stride);
  setup.dbrec = Place::dbrec(call.device, driver.db_addr);
  if (asked.srq_type == IBV_SRQT_XRC) {
    require_at_most("the user index", driver.uidx, 0xffffff);
    setup.xrc_domain = call.context.get<XrcDomain>(asked.xrcd_handle);
    setup.cq = call.context.get<Cq>(asked.cq_handle);
    setup.user_index = driver.uidx;
  } else if (asked.srq_type != IBV_SRQT_BASIC) {
    refuse(EOPNOTSUPP, "the device has no tag matching");
  }
  ib_uverbs_create_srq_resp reply{};
  reply.max_wr = setup.depth - 1;
  reply.max_sge = setup.stride / segment - 1;
  reply.srqn = setup.number;
  reply.srq_handle = call.context.add(std::make_shared<Srq>(std::move(setup)));
  write_clipped(call.out, reply);
  write_clipped(call.driver_out, reply.srqn);
}

}  // namespace

void create_channel(const Call& call) {
  auto channel = std::make_shared<Channel>();
  const int descriptor = channel->hand_out();
  call.context.channels[descriptor] = std::move(channel);
  write_clipped(call.out, descriptor);
}

void create_cq(const Call& call) {
  const auto asked = call.read_extended<ib_uverbs_ex_create_cq>();
  const auto driver = read_padded<mlx5_ib_create_cq>(call.driver_in);
  const std::uint32_t depth = check_cq_size(asked.cqe, driver.cqe_size);
  require_at_most("the completion vector", asked.comp_vector, 0);
  constexpr std::uint32_t known_flags =
      IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN | IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
  if (driver.cqe_comp_en != 0 || (asked.flags & ~known_flags) != 0 ||
      (driver.flags & ~MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX) != 0) {
    refuse(EOPNOTSUPP, "the device neither compresses nor pads CQEs, and has no real-time clock");
  }
  std::shared_ptr<Channel> channel;
  if (asked.comp_channel >= 0) {
    const auto found = call.context.channels.find(asked.comp_channel);
    if (found == call.context.channels.end())
      refuse(EBADF, "descriptor {} is no completion channel", asked.comp_channel);
    channel = found->second;
  }
  const std::uint32_t number = Context::number_of(call.context.next_handle());
  ib_uverbs_ex_create_cq_resp reply{};
  reply.base.cq_handle = call.context.add(std::make_shared<Cq>(
      call.device, number,
      Cq::Setup{
          .ring = Place::ring(call.device, driver.buf_addr, std::uint64_t{depth} * driver.cqe_size),
          .dbrec = Place::dbrec(call.device, driver.db_addr),
          .depth = depth,
          .wide = driver.cqe_size == 128,
          .ignore_overrun = (asked.flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN) != 0,
          .completion_events = {channel, asked.user_handle},
          .errors = {call.context.async_events, asked.user_handle}}));
  reply.base.cqe = depth - 1;
  reply.response_length = sizeof reply;
  write_clipped(call.out, reply);
  write_clipped(call.driver_out, number);
}

void resize_cq(const Call& call) {
  const auto asked = call.read<ib_uverbs_resize_cq>();
  const auto driver = read_padded<mlx5_ib_resize_cq>(call.driver_in);
  const auto queue = call.context.get<Cq>(asked.cq_handle);
  if (asked.cqe == 0) refuse(EINVAL, "a CQ cannot be resized to no CQEs");
  const std::uint32_t depth = check_cq_size(asked.cqe, driver.cqe_size);
  if (depth != queue->setup().depth) {
    queue->resize(Place::ring(call.device, driver.buf_addr, std::uint64_t{depth} * driver.cqe_size),
                  depth, driver.cqe_size == 128);
  }
  write_clipped(call.out, depth - 1);
}

void destroy_cq(const Call& call) {
  const auto queue = call.context.remove<Cq>(call.read<ib_uverbs_destroy_cq>().cq_handle);
  write_clipped(call.out, ib_uverbs_destroy_cq_resp{queue->setup().completion_events.finish(),
                                                    queue->setup().errors.finish()});
}

void open_xrc_domain(const Call& call) {
  const auto asked = call.read<ib_uverbs_open_xrcd>();
  auto domain = std::make_shared<XrcDomain>();
  if (const auto descriptor = static_cast<int>(asked.fd); descriptor != -1) {
    std::weak_ptr<XrcDestinations>& known =
        call.device.xrc_domain(call.device.memory().identify(descriptor));
    if (known.expired()) {
      if ((asked.oflags & O_CREAT) == 0)
        refuse(EAGAIN, "the file has no XRC domain in this process");
      known = domain->queues;
    } else {
      if ((asked.oflags & O_EXCL) != 0) refuse(EINVAL, "the file has an XRC domain already");
      domain->queues = known.lock();
    }
  }
  write_clipped(call.out, call.context.add(std::move(domain)));
}

void create_srq(const Call& call) {
  const auto asked = call.read<ib_uverbs_create_srq>();
  ib_uverbs_create_xsrq extended{};
  extended.user_handle = asked.user_handle;
  extended.srq_type = IBV_SRQT_BASIC;
  extended.pd_handle = asked.pd_handle;
  extended.max_wr = asked.max_wr;
  extended.max_sge = asked.max_sge;
  make_srq(call, extended);
}

void create_extended_srq(const Call& call) { make_srq(call, call.read<ib_uverbs_create_xsrq>()); }

void modify_srq(const Call& call) {
  const auto asked = call.read<ib_uverbs_modify_srq>();
  const auto queue = call.context.get<Srq>(asked.srq_handle);
  if ((asked.attr_mask & IBV_SRQ_MAX_WR) != 0) refuse(EINVAL, "an SRQ cannot be resized");
  if ((asked.attr_mask & IBV_SRQ_LIMIT) != 0) queue->arm(asked.srq_limit);
}

void query_srq(const Call& call) {
  const auto queue = call.context.get<Srq>(call.read<ib_uverbs_query_srq>().srq_handle);
  const Srq::Setup& setup = queue->setup();
  write_clipped(call.out, ib_uverbs_query_srq_resp{setup.depth - 1,
                                                   setup.stride / hal::mlx5::segment_bytes - 1,
                                                   queue->limit(), 0});
}

void destroy_srq(const Call& call) {
  const auto queue = call.context.remove<Srq>(call.read<ib_uverbs_destroy_srq>().srq_handle);
  write_clipped(call.out, queue->setup().events.finish());
}

}  // namespace belfry::sim::vnic
