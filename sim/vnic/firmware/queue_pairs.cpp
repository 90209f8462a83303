// The firmware commands that change and query queue pairs.
#include <bit>

#include "sim/vnic/firmware/command.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"

namespace belfry::sim::vnic::firmware {
namespace {

/// The bits of opt_param_mask. A field that a state change need not set counts only with its bit.
enum Optional : std::uint32_t {
  remote_read = 1 << 1,
  remote_atomic = 1 << 2,  ///< And the atomic mode.
  remote_write = 1 << 3,
  partition = 1 << 4,
  rnr_timer = 1 << 6,
  port_affinity = 1 << 15,
  port_number = 1 << 16,
};
constexpr std::uint32_t remote_access = remote_read | remote_atomic | remote_write;

void take_fields(const Device& device, std::span<const std::byte> in, std::uint32_t fields,
                 Qp::Attributes& next) {
  const Fields qp(in, qp_context);
  const Fields path(in, primary_path);
  const auto grant = [&](Optional field, unsigned flag, bool granted) {
    if ((fields & field) != 0)
      next.qp_access_flags = (next.qp_access_flags & ~flag) | (granted ? flag : 0);
  };
  const std::uint32_t atomic_mode = qp.get(0x48c, 4);
  grant(remote_read, IBV_ACCESS_REMOTE_READ, qp.get<bool>(0x490, 1));
  grant(remote_write, IBV_ACCESS_REMOTE_WRITE, qp.get<bool>(0x491, 1));
  grant(remote_atomic, IBV_ACCESS_REMOTE_ATOMIC, qp.get<bool>(0x492, 1) && atomic_mode != 0);
  if ((fields & remote_atomic) != 0) next.masked_atomics = atomic_mode >= up_to_8_bytes;
  if ((fields & partition) != 0) next.pkey_index = path.get<std::uint16_t>(0x10, 16);
  if ((fields & port_number) != 0) next.port_num = path.get<std::uint8_t>(0x128, 8);
  if ((fields & rnr_timer) != 0) next.min_rnr_timer = qp.get<std::uint8_t>(0x4a3, 5);
  if ((fields & port_affinity) != 0) {
    next.bond_port = qp.get<std::uint8_t>(0x4, 4);
    require_at_most("lag_tx_port_affinity", next.bond_port,
                    device.options().bond ? bonded_ports : 0);
  }
}

void take_peer(const Device& device, const Fields& path, Qp::Attributes& next) {
  const bool roce = device.options().roce;
  ibv_ah_attr& address = next.ah_attr;
  address.port_num = next.port_num;
  address.is_global = roce || path.get<bool>(0x28, 1);
  address.dlid = path.get<std::uint16_t>(0x30, 16);
  address.grh.sgid_index = path.get<std::uint8_t>(0x48, 8);
  address.grh.hop_limit = path.get<std::uint8_t>(0x58, 8);
  // On RoCE the card takes only the DSCP, and sets the ECN bits itself.
  address.grh.traffic_class =
      roce ? path.get<std::uint8_t>(0x10a, 6) * 4 : path.get<std::uint8_t>(0x64, 8);
  next.udp_source_port = path.get<std::uint16_t>(0x110, 16);
  std::ranges::copy(path.get_bytes<16>(0x80), address.grh.dgid.raw);
  const Gid gid = check_address(device, address);
  next.peer_resolved = !roce || resolve(gid) == path.get_bytes<6>(0x130);
}

void take_receiving(const Device& device, Transport transport, std::span<const std::byte> in,
                    Qp::Attributes& next) {
  const Fields qp(in, qp_context);
  const Fields path(in, primary_path);
  require_at_most("log_msg_max", qp.get(0x43, 5), std::countr_zero(sim::Options{}.max_message));
  next.path_mtu = qp.get<ibv_mtu>(0x40, 3);
  next.ah_attr.sl =
      device.options().roce ? path.get<std::uint8_t>(0x121, 3) : path.get<std::uint8_t>(0x124, 4);
  if (!is_connected(transport)) return;
  next.dest_qp_num = qp.get(0xa8, 24);
  next.max_dest_rd_atomic = static_cast<std::uint8_t>(1U << qp.get(0x488, 3));
  next.min_rnr_timer = qp.get<std::uint8_t>(0x4a3, 5);
  next.rq_psn = qp.get(0x4a8, 24);
  take_peer(device, path, next);
}

void take_sending(std::span<const std::byte> in, Qp::Attributes& next) {
  const Fields qp(in, qp_context);
  next.max_rd_atomic = static_cast<std::uint8_t>(1U << qp.get(0x388, 3));
  next.retry_cnt = qp.get<std::uint8_t>(0x38d, 3);
  next.rnr_retry = qp.get<std::uint8_t>(0x390, 3);
  next.sq_psn = qp.get(0x3c8, 24);
  next.timeout = Fields(in, primary_path).get<std::uint8_t>(0x40, 5);
}

/// The kernel checks that the command is for the object whose handle came with it.
template <class QueuePair, class Base>
QueuePair& named_by(std::span<const std::byte> in, Base& object, bool is_target) {
  auto* queue_pair = dynamic_cast<QueuePair*>(&object);
  const std::uint32_t named = Fields(in).get(0x48, 24);
  if (queue_pair == nullptr || named != queue_pair->qpn() ||
      is_target != (queue_pair->setup().transport == Transport::dct)) {
    refuse(EINVAL, "the command names {} {:#x}, and the handle another object",
           is_target ? "DCT" : "QP", named);
  }
  return *queue_pair;
}

struct StateChange {
  Opcode opcode;
  ibv_qp_state from;
  ibv_qp_state to;
  std::uint32_t required;
  std::uint32_t optional;
};

constexpr StateChange state_changes[] = {
    {Opcode::reset_to_init, IBV_QPS_RESET, IBV_QPS_INIT, remote_access | partition | port_number,
     port_affinity},
    {Opcode::init_to_init, IBV_QPS_INIT, IBV_QPS_INIT, 0,
     remote_access | partition | port_number | port_affinity},
    {Opcode::init_to_rtr, IBV_QPS_INIT, IBV_QPS_RTR, 0, remote_access | partition | port_affinity},
    {Opcode::rtr_to_rts, IBV_QPS_RTR, IBV_QPS_RTS, 0, remote_access | rnr_timer},
    {Opcode::rts_to_rts, IBV_QPS_RTS, IBV_QPS_RTS, 0, remote_access | rnr_timer},
};

}  // namespace

void modify(const Device& device, Object& object, std::span<const std::byte> in,
            std::span<std::byte> out) {
  const Opcode opcode = opcode_of(in, out);
  const StateChange* change = std::ranges::find(state_changes, opcode, &StateChange::opcode);
  const bool stops =
      opcode == Opcode::to_error || opcode == Opcode::to_reset || opcode == Opcode::drain_dct;
  if (!stops && change == std::end(state_changes)) unsupported(opcode);
  Qp& queue_pair = named_by<Qp>(in, object, opcode == Opcode::drain_dct);
  Qp::Attributes next = queue_pair.attributes();
  if (stops ? opcode != Opcode::to_reset && next.qp_state == IBV_QPS_RESET
            : next.qp_state != change->from)
    fail(out, Status::bad_state, "the queue pair is not in a state that the command starts from");
  with_status(out, [&] {
    next.qp_state = !stops ? change->to : opcode == Opcode::to_reset ? IBV_QPS_RESET : IBV_QPS_ERR;
    if (!stops)
      take_fields(device, in, change->required | (change->optional & Fields(in).get(0x80, 32)),
                  next);
    if (opcode == Opcode::reset_to_init && !queue_pair.setup().migrated &&
        Fields(in, qp_context).get(0x13, 2) != migrated) {
      refuse(EINVAL, "pm_state is 3 neither in CREATE_QP nor in RST2INIT");
    }
    if (opcode == Opcode::init_to_rtr)
      take_receiving(device, queue_pair.setup().transport, in, next);
    if (opcode == Opcode::rtr_to_rts) take_sending(in, next);
    queue_pair.change(next);
  });
  if (opcode == Opcode::drain_dct)
    queue_pair.subscribers.tell(FirmwareEvent::dct_drained, queue_pair.qpn());
}

void query(const Object& object, std::span<const std::byte> in, std::span<std::byte> out) {
  if (const Opcode opcode = opcode_of(in, out); opcode != Opcode::query_qp) unsupported(opcode);
  const Qp& queue_pair = named_by<const Qp>(in, object, false);
  const Qp::Setup& setup = queue_pair.setup();
  const Qp::Attributes now = queue_pair.attributes();
  const auto field = [&](std::size_t offset, std::size_t width, std::uint64_t value) {
    put(out, qp_context + offset, width, value);
  };
  const auto path = [&](std::size_t offset, std::size_t width, std::uint64_t value) {
    put(out, primary_path + offset, width, value);
  };
  const auto logarithm = [](unsigned value) { return std::bit_width(value | 1) - 1; };
  const auto allows = [&](unsigned flag) { return (now.qp_access_flags & flag) != 0; };
  constexpr std::array<std::uint8_t, 7> service_types{0, 5, 5, 2, 1, 3, 3};  // By Transport.
  field(0, 4, now.qp_state);  // The firmware numbers these states as verbs does.
  field(0x4, 4, now.bond_port);
  field(0x8, 8, service_types.at(static_cast<std::size_t>(setup.transport)));
  field(0x13, 2, migrated);
  field(0x28, 24, setup.domain ? setup.domain->number : 0);
  field(0x40, 3, now.path_mtu);
  field(0x49, 4, logarithm(setup.receive_depth));
  field(0x51, 4, logarithm(setup.send_depth));
  field(0x88, 24, setup.user_index);
  field(0xa8, 24, now.dest_qp_num);
  field(0x388, 3, logarithm(now.max_rd_atomic));
  field(0x38d, 3, now.retry_cnt);
  field(0x390, 3, now.rnr_retry);
  field(0x3c8, 24, now.sq_psn);
  field(0x488, 3, logarithm(now.max_dest_rd_atomic));
  if (allows(IBV_ACCESS_REMOTE_ATOMIC)) field(0x48c, 4, now.masked_atomics ? up_to_8_bytes : 1);
  field(0x490, 1, allows(IBV_ACCESS_REMOTE_READ));
  field(0x491, 1, allows(IBV_ACCESS_REMOTE_WRITE));
  field(0x492, 1, allows(IBV_ACCESS_REMOTE_ATOMIC));
  field(0x4a3, 5, now.min_rnr_timer);
  field(0x4a8, 24, now.rq_psn);
  field(0x540, 32, now.qkey);
  path(0x10, 16, now.pkey_index);
  path(0x28, 1, now.ah_attr.is_global);
  path(0x30, 16, now.ah_attr.dlid);
  path(0x40, 5, now.timeout);
  path(0x48, 8, now.ah_attr.grh.sgid_index);
  path(0x58, 8, now.ah_attr.grh.hop_limit);
  path(0x64, 8, now.ah_attr.grh.traffic_class);
  put_bytes(out, primary_path + 0x80, now.ah_attr.grh.dgid.raw);
  path(0x110, 16, now.udp_source_port);
  path(0x124, 4, now.ah_attr.sl);
  path(0x128, 8, now.port_num);
}

}  // namespace belfry::sim::vnic::firmware
