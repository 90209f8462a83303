// The firmware commands that a GPU's queues need. Their fields are runs of bits, counted from the
// top of big-endian words.
#include <bit>

#include "sim/vnic/commands.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/queue_pair.hpp"

namespace belfry::sim::vnic::firmware {
namespace {

enum class Opcode : std::uint16_t {
  query_capabilities = 0x100,
  create_cq = 0x400,
  create_qp = 0x500,
  reset_to_init = 0x502,
  init_to_rtr = 0x503,
  rtr_to_rts = 0x504,
  to_error = 0x507,
  to_reset = 0x50a,
  query_qp = 0x50b,
};

enum class Status : std::uint8_t { bad_parameter = 0x03, bad_state = 0x09 };

// Where the parts of commands and replies start, in bits.
constexpr std::size_t capabilities = 0x80;
constexpr std::size_t cq_context = 0x80;
constexpr std::size_t qp_context = 0xc0;
constexpr std::size_t primary_path = qp_context + 0xc0;

class Fields {
 public:
  explicit Fields(std::span<const std::byte> bytes, std::size_t start = 0)
      : bytes_(bytes), start_(start) {}

  template <class T = std::uint32_t>
  [[nodiscard]] T get(std::size_t offset, std::size_t width) const {
    offset += start_;
    if (offset + width > 8 * bytes_.size())
      refuse(EINVAL, "a firmware command has only {} bytes", bytes_.size());
    std::uint64_t value = 0;
    for (std::size_t bit = offset; bit < offset + width; ++bit) {
      value = value << 1 | (std::to_integer<unsigned>(bytes_[bit / 8]) >> (7 - bit % 8) & 1);
    }
    return static_cast<T>(value);
  }

  template <std::size_t Count>
  [[nodiscard]] std::array<std::uint8_t, Count> get_bytes(std::size_t offset) const {
    std::array<std::uint8_t, Count> bytes{};
    for (std::size_t i = 0; i < Count; ++i) bytes.at(i) = get<std::uint8_t>(offset + 8 * i, 8);
    return bytes;
  }

 private:
  std::span<const std::byte> bytes_;
  std::size_t start_;
};

/// The field must be zero so far. What does not fit the reply is left out.
void put(std::span<std::byte> out, std::size_t offset, std::size_t width, std::uint64_t value) {
  for (std::size_t bit = offset; bit < std::min(offset + width, 8 * out.size()); ++bit) {
    out[bit / 8] |=
        static_cast<std::byte>((value >> (offset + width - 1 - bit) & 1) << (7 - bit % 8));
  }
}

Opcode opcode_of(std::span<const std::byte> in, std::span<std::byte> out) {
  constexpr std::size_t header_bytes = 16;
  if (in.size() < header_bytes || out.size() < header_bytes) {
    refuse(EINVAL, "a firmware command and its reply have at least {} bytes", header_bytes);
  }
  return Fields(in).get<Opcode>(0, 16);
}

[[noreturn]] void unsupported(Opcode opcode) {
  refuse(EINVAL, "firmware command {:#x} is not supported here", static_cast<unsigned>(opcode));
}

[[noreturn]] void fail(std::span<std::byte> out, Status status, const std::string& reason) {
  put(out, 0, 8, static_cast<std::uint8_t>(status));
  throw Refused(EREMOTEIO, reason);
}

/// Turns what the kernel would call invalid into the firmware's way of saying so.
template <class Body>
auto with_status(std::span<std::byte> out, Body body) {
  try {
    return body();
  } catch (const Refused& refused) {
    if (refused.code() == EREMOTEIO) throw;
    fail(out, Status::bad_parameter, refused.what());
  }
}

void put_general_capabilities(const Device& device, std::span<std::byte> out) {
  const auto field = [&](std::size_t offset, std::size_t width, std::uint64_t value) {
    put(out, capabilities + offset, width, value);
  };
  const auto logarithm = [&](std::size_t offset, std::size_t width, std::uint32_t value) {
    field(offset, width, std::countr_zero(value));
  };
  logarithm(0x80, 8, limits::queue_depth);       // log_max_srq_sz
  logarithm(0x88, 8, limits::queue_depth);       // log_max_qp_sz
  logarithm(0x9b, 5, limits::queue_pairs);       // log_max_qp
  logarithm(0xab, 5, limits::objects);           // log_max_srq
  logarithm(0xc8, 8, limits::completion_depth);  // log_max_cq_sz
  logarithm(0xdb, 5, limits::objects);           // log_max_cq
  for (const std::size_t offset : {0x12a, 0x13a, 0x14a, 0x15a}) {
    logarithm(offset, 6, limits::reads_in_flight);  // log_max_ra_{req,res}_{dc,qp}
  }
  field(0x1b6, 2, device.options().roce);           // port_type
  field(0x1b8, 8, only_port);                       // num_ports
  logarithm(0x1c3, 5, sim::Options{}.max_message);  // log_max_msg
  field(0x1fc, 4, 1);                               // cqe_version
  field(0x200, 1, 1);                               // compact_address_vector
  field(0x21a, 1, 1);                               // dct
  field(0x21d, 1, device.options().roce);           // roce
  field(0x21e, 1, 1);                               // atomic
  field(0x23f, 1, 1);                               // rc
  field(0x260, 1, 1);                               // bf
  logarithm(0x26b, 5, Uar::register_bytes);         // log_bf_reg_size
  if (device.options().bond) {
    field(0x278, 1, 1);             // lag_tx_port_affinity
    field(0x27c, 4, bonded_ports);  // num_lag_ports
  }
  field(0x290, 16, 1024);                    // max_wqe_sz_sq
  field(0x2b0, 16, limits::receive_stride);  // max_wqe_sz_rq
  field(0x2d0, 16, hal::max_wqe_bytes);      // max_wqe_sz_sq_dc
}

void put_atomic_capabilities(std::span<std::byte> out) {
  put(out, capabilities + 0x40, 2, 1);       // 8-byte replies are in host order,
  put(out, capabilities + 0x46, 1, 1);       // which is supported.
  put(out, capabilities + 0x90, 16, 0xf);    // Both operations, plain and masked,
  put(out, capabilities + 0xb0, 16, 4 | 8);  // of these sizes on RC
  put(out, capabilities + 0xd0, 16, 4 | 8);  // and on DC.
}

/// No command's umem-valid bits are read, because the kernel sets them itself.
Place dbrec_in(const Context& context, std::uint32_t umem, std::uint64_t offset) {
  return Place::within(context.get_numbered<Pin>(umem), offset, dbrec_bytes, dbrec_bytes);
}

std::shared_ptr<Object> make_cq(const Context& context, std::span<const std::byte> in) {
  const Fields command(in);
  const Fields cq(in, cq_context);
  require_at_most("cqe_sz", cq.get(0x8, 3), 1);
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
  return std::make_shared<Cq>(std::move(setup));
}

std::shared_ptr<Qp> make_qp(const Context& context, std::span<const std::byte> in) {
  constexpr std::uint32_t rc = 0;
  constexpr std::uint32_t dci = 5;
  constexpr std::uint32_t migrated = 3;
  enum : std::uint8_t { own_ring = 0, shared_ring = 1, no_ring = 3 };
  const Fields command(in);
  const Fields qp(in, qp_context);
  const std::uint32_t type = qp.get(0x8, 8);
  if (type != rc && type != dci) refuse(EINVAL, "service type {} is neither RC nor DCI", type);
  if (qp.get(0x13, 2) != migrated) refuse(EINVAL, "pm_state is not 3");
  Qp::Setup setup{.transport = type == rc ? Transport::rc : Transport::dci,
                  .domain = context.get_numbered<Domain>(qp.get(0x28, 24)),
                  .send_cq = context.get_numbered<Cq>(qp.get(0x3e8, 24)),
                  .uar = context.get_numbered<Uar>(qp.get(0x68, 24)),
                  .dbrec = dbrec_in(context, qp.get(0x720, 32), qp.get<std::uint64_t>(0x500, 64)),
                  .send_depth = qp.get<bool>(0x50, 1) ? 0 : 1U << qp.get(0x51, 4),
                  .user_index = qp.get(0x88, 24)};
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
  return std::make_shared<Qp>(context.device(), std::move(setup));
}

/// The least atomic mode that has masked atomics.
constexpr std::uint32_t up_to_8_bytes = 3;

void take_access(const Fields& qp, Qp::Attributes& next) {
  const std::uint32_t mode = qp.get(0x48c, 4);
  if (qp.get<bool>(0x490, 1)) next.qp_access_flags |= IBV_ACCESS_REMOTE_READ;
  if (qp.get<bool>(0x491, 1)) next.qp_access_flags |= IBV_ACCESS_REMOTE_WRITE;
  if (qp.get<bool>(0x492, 1) && mode != 0) {
    next.qp_access_flags |= IBV_ACCESS_REMOTE_ATOMIC;
    next.masked_atomics = mode >= up_to_8_bytes;
  }
}

/// What a DC initiator has too.
void take_route(const Device& device, std::span<const std::byte> in, Qp::Attributes& next) {
  const Fields path(in, primary_path);
  next.ah_attr.sl =
      device.options().roce ? path.get<std::uint8_t>(0x121, 3) : path.get<std::uint8_t>(0x124, 4);
  constexpr std::uint32_t optional_port_affinity = 1U << 15;
  if ((Fields(in).get(0x80, 32) & optional_port_affinity) != 0) {
    next.bond_port = Fields(in, qp_context).get<std::uint8_t>(0x4, 4);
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
  // On RoCE the card takes only the DSCP, and sets the ECN bits itself.
  address.grh.traffic_class =
      roce ? path.get<std::uint8_t>(0x10a, 6) * 4 : path.get<std::uint8_t>(0x64, 8);
  next.udp_source_port = path.get<std::uint16_t>(0x110, 16);
  std::ranges::copy(path.get_bytes<16>(0x80), address.grh.dgid.raw);
  const Gid gid = check_address(device, address);
  next.peer_resolved = !roce || resolve(gid) == path.get_bytes<6>(0x130);
}

void require_own_number(const Qp& queue_pair, std::span<const std::byte> in) {
  const std::uint32_t named = Fields(in).get(0x48, 24);
  if (named != queue_pair.qpn())
    refuse(EINVAL, "the command names QP {:#x}, not {:#x}", named, queue_pair.qpn());
}

}  // namespace

void run_general(const Context& context, std::span<const std::byte> in, std::span<std::byte> out) {
  if (const Opcode opcode = opcode_of(in, out); opcode != Opcode::query_capabilities)
    unsupported(opcode);
  // The lowest bit chooses between present and greatest values. Other groups have nothing set.
  const std::uint32_t group = Fields(in).get(0x30, 16) >> 1;
  if (group == 0) put_general_capabilities(context.device(), out);
  if (group == 3) put_atomic_capabilities(out);
}

std::uint32_t create(Context& context, std::span<const std::byte> in, std::span<std::byte> out) {
  const Opcode opcode = opcode_of(in, out);
  if (opcode != Opcode::create_cq && opcode != Opcode::create_qp) unsupported(opcode);
  return with_status(out, [&] {
    if (opcode == Opcode::create_cq) {
      const std::uint32_t handle = context.add(make_cq(context, in));
      put(out, 0x48, 24, Context::number_of(handle));
      return handle;
    }
    const std::shared_ptr<Qp> queue_pair = make_qp(context, in);
    put(out, 0x48, 24, queue_pair->qpn());
    return context.add(queue_pair);
  });
}

void modify(const Device& device, Qp& queue_pair, std::span<const std::byte> in,
            std::span<std::byte> out) {
  const Opcode opcode = opcode_of(in, out);
  require_own_number(queue_pair, in);
  const Fields qp(in, qp_context);
  const Fields path(in, primary_path);
  Qp::Attributes next = queue_pair.attributes();
  const auto move = [&](ibv_qp_state from, ibv_qp_state to) {
    if (next.qp_state != from)
      fail(out, Status::bad_state,
           "the queue pair is not in the state that the command starts from");
    next.qp_state = to;
  };
  with_status(out, [&] {
    switch (opcode) {
      case Opcode::reset_to_init:
        move(IBV_QPS_RESET, IBV_QPS_INIT);
        next.port_num = path.get<std::uint8_t>(0x128, 8);
        next.pkey_index = path.get<std::uint16_t>(0x10, 16);
        take_access(qp, next);
        break;
      case Opcode::init_to_rtr:
        move(IBV_QPS_INIT, IBV_QPS_RTR);
        require_at_most("log_msg_max", qp.get(0x43, 5),
                        std::countr_zero(sim::Options{}.max_message));
        next.path_mtu = qp.get<ibv_mtu>(0x40, 3);
        take_route(device, in, next);
        if (queue_pair.setup().transport != Transport::rc) {
          next.masked_atomics = qp.get<bool>(0x492, 1) && qp.get(0x48c, 4) >= up_to_8_bytes;
          break;
        }
        next.dest_qp_num = qp.get(0xa8, 24);
        next.max_dest_rd_atomic = static_cast<std::uint8_t>(1U << qp.get(0x488, 3));
        next.min_rnr_timer = qp.get<std::uint8_t>(0x4a3, 5);
        next.rq_psn = qp.get(0x4a8, 24);
        take_access(qp, next);
        take_peer(device, path, next);
        break;
      case Opcode::rtr_to_rts:
        move(IBV_QPS_RTR, IBV_QPS_RTS);
        next.max_rd_atomic = static_cast<std::uint8_t>(1U << qp.get(0x388, 3));
        next.retry_cnt = qp.get<std::uint8_t>(0x38d, 3);
        next.rnr_retry = qp.get<std::uint8_t>(0x390, 3);
        next.sq_psn = qp.get(0x3c8, 24);
        next.timeout = path.get<std::uint8_t>(0x40, 5);
        break;
      case Opcode::to_error:
        if (next.qp_state == IBV_QPS_RESET)
          fail(out, Status::bad_state, "the queue pair is in RESET");
        next.qp_state = IBV_QPS_ERR;
        break;
      case Opcode::to_reset: next.qp_state = IBV_QPS_RESET; break;
      default: unsupported(opcode);
    }
    queue_pair.change(next);
  });
}

void query(const Qp& queue_pair, std::span<const std::byte> in, std::span<std::byte> out) {
  if (const Opcode opcode = opcode_of(in, out); opcode != Opcode::query_qp) unsupported(opcode);
  require_own_number(queue_pair, in);
  const Qp::Attributes now = queue_pair.attributes();
  // The firmware numbers these states as verbs does.
  put(out, qp_context, 4, now.qp_state);
  put(out, qp_context + 0x28, 24, queue_pair.setup().domain->number);
  put(out, qp_context + 0x40, 3, now.path_mtu);
  put(out, qp_context + 0xa8, 24, now.dest_qp_num);
}

}  // namespace belfry::sim::vnic::firmware
