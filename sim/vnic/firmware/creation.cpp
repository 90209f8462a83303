// The firmware commands that make objects.
#include "sim/vnic/firmware/command.hpp"
#include "sim/vnic/keys.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"

namespace belfry::sim::vnic::firmware {
namespace {

/// An object, and the firmware's number for it.
using Made = std::pair<std::shared_ptr<Object>, std::uint32_t>;

/// No command's umem-valid bits are read, because the kernel sets them itself.
Place dbrec_in(const Context& context, std::uint32_t umem, std::uint64_t offset) {
  return Place::within(context.get_numbered<Pin>(umem), offset, dbrec_bytes, dbrec_bytes);
}

Made make_cq(const Context& context, std::span<const std::byte> in) {
  const Fields command(in);
  const Fields cq(in, 0x80);
  require_at_most("cqe_sz", cq.get(0x8, 3), 1);
  if (cq.get<bool>(0x11, 1)) refuse(EINVAL, "the device does not compress CQEs");
  if (cq.get(0xb8, 8) != event_queue)
    refuse(EINVAL, "no event queue has number {}", cq.get(0xb8, 8));
  Cq::Setup setup{.ring = {},
                  .dbrec = dbrec_in(context, cq.get(0x20, 32), cq.get<std::uint64_t>(0x1c0, 64)),
                  .depth = 1U << cq.get(0x63, 5),
                  .wide = cq.get<bool>(0x8, 3),
                  .collapsed = cq.get<bool>(0xb, 1),
                  .ignore_overrun = cq.get<bool>(0xe, 1),
                  .uar = context.get_numbered<Uar>(cq.get(0x68, 24))};
  require_at_most("the number of CQEs", setup.depth, limits::completion_depth);
  setup.ring = Place::in_umem(context.get_numbered<Pin>(command.get(0x2c0, 32)),
                              command.get<std::uint64_t>(0x280, 64),
                              std::uint64_t{setup.depth} * (setup.wide ? 128 : 64));
  if (!setup.ring.pin->writable()) refuse(EINVAL, "a CQ's umem lacks local write access");
  const std::uint32_t number = Context::number_of(context.next_handle());
  return {std::make_shared<Cq>(context.device(), number, std::move(setup)), number};
}

Made make_qp(const Context& context, std::span<const std::byte> in) {
  constexpr std::uint32_t rc = 0;
  constexpr std::uint32_t dci = 5;
  enum : std::uint8_t { own_ring = 0, shared_ring = 1, no_ring = 3 };
  const Fields command(in);
  const Fields qp(in, qp_context);
  const std::uint32_t type = qp.get(0x8, 8);
  if (type != rc && type != dci) refuse(EINVAL, "service type {} is neither RC nor DCI", type);
  Qp::Setup setup{.transport = type == rc ? Transport::rc : Transport::dci,
                  .domain = context.get_numbered<Domain>(qp.get(0x28, 24)),
                  .send_cq = context.get_numbered<Cq>(qp.get(0x3e8, 24)),
                  .uar = context.get_numbered<Uar>(qp.get(0x68, 24)),
                  .dbrec = dbrec_in(context, qp.get(0x720, 32), qp.get<std::uint64_t>(0x500, 64)),
                  .send_depth = qp.get<bool>(0x50, 1) ? 0 : 1U << qp.get(0x51, 4),
                  .user_index = qp.get(0x88, 24),
                  .migrated = qp.get(0x13, 2) == migrated};
  const std::uint32_t receives = qp.get(0x565, 3);
  setup.receive_cq =
      receives == no_ring ? setup.send_cq : context.get_numbered<Cq>(qp.get(0x4e8, 24));
  if (receives == own_ring) {
    setup.receive_depth = 1U << qp.get(0x49, 4);
    setup.receive_stride = hal::mlx5::segment_bytes << qp.get(0x4d, 3);
  } else if (receives == shared_ring) {
    setup.srq = context.get_numbered<Srq>(qp.get(0x568, 24));
  } else if (receives != no_ring) {
    refuse(EINVAL, "rq_type {} is unknown", receives);
  }
  setup.rings = Place::in_umem(context.get_numbered<Pin>(command.get(0x840, 32)),
                               command.get<std::uint64_t>(0x800, 64), setup.ring_bytes());
  auto queue_pair = std::make_shared<Qp>(context.device(), std::move(setup));
  return {queue_pair, queue_pair->qpn()};
}

Made make_dct(const Context& context, std::span<const std::byte> in) {
  const Fields dct(in, 0x80);
  if (dct.get(0x18, 4) != 0) refuse(EINVAL, "the device has no tag matching");
  auto target = std::make_shared<Qp>(
      context.device(), Qp::Setup{.transport = Transport::dct,
                                  .domain = context.get_numbered<Domain>(dct.get(0xc8, 24)),
                                  .receive_cq = context.get_numbered<Cq>(dct.get(0x48, 24)),
                                  .srq = context.get_numbered<Srq>(dct.get(0xa8, 24)),
                                  .user_index = dct.get(0x28, 24),
                                  .dc_key = dct.get<std::uint64_t>(0x100, 64)});
  Qp::Attributes ready{};
  ready.qp_state = IBV_QPS_RTR;
  ready.port_num = dct.get<std::uint8_t>(0x148, 8);
  ready.pkey_index = dct.get<std::uint16_t>(0x150, 16);
  ready.path_mtu = dct.get<ibv_mtu>(0x145, 3);
  ready.min_rnr_timer = dct.get<std::uint8_t>(0x93, 5);
  const std::uint32_t atomic_mode = dct.get(0x68, 4);
  ready.masked_atomics = atomic_mode >= up_to_8_bytes;
  if (dct.get<bool>(0x6c, 1)) ready.qp_access_flags |= IBV_ACCESS_REMOTE_READ;
  if (dct.get<bool>(0x6d, 1)) ready.qp_access_flags |= IBV_ACCESS_REMOTE_WRITE;
  if (dct.get<bool>(0x6e, 1) && atomic_mode != 0) ready.qp_access_flags |= IBV_ACCESS_REMOTE_ATOMIC;
  ready.ah_attr.port_num = ready.port_num;
  ready.ah_attr.is_global = context.device().options().roce;
  ready.ah_attr.grh.sgid_index = dct.get<std::uint8_t>(0x168, 8);
  check_address(context.device(), ready.ah_attr);
  target->change(ready);
  return {target, target->qpn()};
}

/// The firmware's own kind of SRQ.
Made make_rmp(const Context& context, std::span<const std::byte> in) {
  constexpr std::uint32_t ready = 1;
  const Fields rmp(in, 0x100);
  const Fields queue(in, 0x280);
  if (rmp.get(0x8, 4) != ready) refuse(EINVAL, "a new RMP's state is not RDY");
  if (queue.get(0, 4) > 1 || rmp.get<bool>(0x20, 1))
    refuse(EINVAL, "the device has only linked and cyclic RMPs, whose entries start with a link");
  Srq::Setup setup{
      .number = Context::number_of(context.next_handle()),
      .domain = context.get_numbered<Domain>(queue.get(0x48, 24)),
      .dbrec = dbrec_in(context, queue.get(0x140, 32), queue.get<std::uint64_t>(0x80, 64)),
      .depth = 1U << queue.get(0x11b, 5),
      .stride = 1U << queue.get(0x10c, 4),
      .cyclic = queue.get<bool>(0, 4)};
  require_at_most("the depth of an RMP", setup.depth, limits::queue_depth);
  if (setup.stride < 2 * hal::mlx5::segment_bytes || setup.stride > limits::receive_stride)
    refuse(EINVAL, "an RMP has entries of {} bytes", setup.stride);
  setup.entries = Place::in_umem(context.get_numbered<Pin>(queue.get(0x160, 32)),
                                 queue.get<std::uint64_t>(0x180, 64),
                                 std::uint64_t{setup.depth} * setup.stride);
  const std::uint32_t number = setup.number;
  return {std::make_shared<Srq>(std::move(setup)), number};
}

Made make_indirect_key(const Context& context, std::span<const std::byte> in) {
  enum : std::uint8_t { sized_entries = 2, equal_entries = 3 };  // KLM and KSM.
  const Fields command(in);
  const Fields mkey(in, 0x80);
  const std::uint32_t mode = mkey.get(0x3, 3) << 2 | mkey.get(0x16, 2);
  if (mode != sized_entries && mode != equal_entries)
    refuse(EINVAL, "DEVX makes only indirect keys here, and none of access mode {}", mode);
  if (mkey.get<bool>(0x61, 1)) refuse(EINVAL, "the device has no signature or crypto offload");
  IndirectKey key{.key = mkey.get(0x38, 8),
                  .free = mkey.get<bool>(0x1, 1),
                  .takes_updates = mkey.get<bool>(0x10, 1),
                  .remotely_invalidatable = mkey.get<bool>(0x67, 1),
                  .qpn = mkey.get(0x20, 24),
                  .access = {.local_write = mkey.get<bool>(0x14, 1),
                             .remote_read = mkey.get<bool>(0x13, 1),
                             .remote_write = mkey.get<bool>(0x12, 1),
                             .remote_atomic = mkey.get<bool>(0x11, 1)},
                  .address = mkey.get<std::uint64_t>(0x80, 64),
                  .bytes = mkey.get<std::uint64_t>(0xc0, 64),
                  .most_entries = mkey.get(0x1a0, 32)};
  require_at_most("translations_octword_size", key.most_entries, limits::key_entries);
  const std::uint32_t count = command.get(0x300, 32);
  require_at_most("translations_octword_actual_size", count, key.most_entries);
  for (std::size_t i = 0; i < count; ++i) {
    const Fields entry(in, 0x880 + 0x80 * i);
    key.entries.push_back({entry.get(0x20, 32), entry.get<std::uint64_t>(0x40, 64),
                           mode == equal_entries ? 1U << mkey.get(0x1db, 5) : entry.get(0, 32)});
  }
  if (!key.free && key.bytes != 0 && !key.piece_at(key.bytes - 1))
    refuse(EINVAL, "a key of {} bytes is longer than its entries", key.bytes);
  auto made = std::make_shared<KeyOfKeys>(
      context.device(), context.get_numbered<Domain>(mkey.get(0x68, 24)), std::move(key));
  return {made, made->value() >> 8};
}

/// A number that no queue pair will get, for a connection of rdma_cm that has none of its own.
class ReservedQpn final : public Object {
 public:
  explicit ReservedQpn(Device& device) : device_(&device), qpn_(device.take_queue_number()) {}
  ~ReservedQpn() override { device_->return_queue_number(qpn_); }
  [[nodiscard]] std::uint32_t qpn() const { return qpn_; }

 private:
  Device* device_;
  std::uint32_t qpn_;
};

Made make_general_object(const Context& context, std::span<const std::byte> in) {
  const Fields command(in);
  if (command.get(0x30, 16) != reserved_qpn)
    refuse(EINVAL, "the device has no objects of type {:#x}", command.get(0x30, 16));
  require_at_most("log_obj_range", command.get(0x63, 5), 0);
  auto reserved = std::make_shared<ReservedQpn>(context.device());
  return {reserved, reserved->qpn()};
}

auto maker_for(Opcode opcode) {
  switch (opcode) {
    case Opcode::create_key: return make_indirect_key;
    case Opcode::create_cq: return make_cq;
    case Opcode::create_qp: return make_qp;
    case Opcode::create_dct: return make_dct;
    case Opcode::create_rmp: return make_rmp;
    case Opcode::create_general_object: return make_general_object;
    default: unsupported(opcode);
  }
}

}  // namespace

std::uint32_t create(Context& context, std::span<const std::byte> in, std::span<std::byte> out) {
  const auto make = maker_for(opcode_of(in, out));
  return with_status(out, [&] {
    auto [object, number] = make(context, in);
    object->made_by_devx = true;
    put(out, 0x48, 24, number);
    return context.add(std::move(object));
  });
}

}  // namespace belfry::sim::vnic::firmware
