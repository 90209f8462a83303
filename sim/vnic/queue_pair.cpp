#include "sim/vnic/queue_pair.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "hal/gpu/device_memory.hpp"
#include "sim/vnic/device.hpp"
#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/refusal.hpp"

namespace belfry::sim::vnic {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t psn_bits = 0xffffff;

/// What the timeout and retry count come to, but never so long that a dead peer looks like a hang.
hal::Scheduler::Duration patience_of(const ibv_qp_attr& attributes) {
  constexpr hal::Scheduler::Duration longest = 1s;
  if (attributes.timeout == 0) return longest;
  return std::min<hal::Scheduler::Duration>(
      longest, 4096ns * (std::int64_t{attributes.retry_cnt + 1} << attributes.timeout));
}

Qp::Setup checked(Qp::Setup setup) {
  if (setup.receive_depth != 0) {
    setup.rings.require_in_host("a receive ring");
    setup.dbrec.require_in_host("the record of a receive ring");
  }
  return setup;
}

hal::QueueType queue_type(Transport transport) {
  switch (transport) {
    case Transport::rc: break;
    case Transport::dci:
    case Transport::dct: return hal::QueueType::dci;
    case Transport::ud: return hal::QueueType::ud;
    case Transport::uc: return hal::QueueType::uc;
    case Transport::xrc_send:
    case Transport::xrc_receive: return hal::QueueType::xrc;
  }
  return hal::QueueType::rc;
}

Gid destination_gid(const ibv_ah_attr& address) { return std::bit_cast<Gid>(address.grh.dgid); }

}  // namespace

Gid check_address(const Device& device, const ibv_ah_attr& address) {
  if (address.port_num != only_port) refuse(EINVAL, "an address names port {}", address.port_num);
  require_at_most("the service level", address.sl, 15);
  if (device.options().roce && address.is_global == 0) {
    refuse(EINVAL, "a RoCE address must be global");
  }
  if (address.is_global != 0 && !gid_at(device.options(), device.lid(), address.grh.sgid_index)) {
    refuse(address.grh.sgid_index < gid_table_size(device.options()) ? ENODATA : EINVAL,
           "the port has no GID at index {}", address.grh.sgid_index);
  }
  return destination_gid(address);
}

std::uint64_t Qp::Setup::ring_bytes() const {
  for (const std::uint32_t depth : {send_depth, receive_depth}) {
    require_at_most("the depth of a ring", depth, limits::queue_depth);
    if (depth != 0 && !std::has_single_bit(depth)) refuse(EINVAL, "a ring has {} entries", depth);
  }
  if (receive_depth != 0 &&
      (receive_stride < hal::mlx5::segment_bytes || receive_stride > limits::receive_stride ||
       receive_bytes() % hal::mlx5::wqebb_bytes != 0)) {
    refuse(EINVAL, "a receive ring has {} entries of {} bytes", receive_depth, receive_stride);
  }
  return receive_bytes() + std::uint64_t{send_depth} * hal::mlx5::wqebb_bytes;
}

Qp::Qp(Device& device, Setup setup)
    : device_(&device),
      setup_(checked(std::move(setup))),
      qpn_(device.take_queue_number()),
      entry_(device.port().state().queue(qpn_)) {
  if (setup_.send_depth != 0) setup_.uar->attach(qpn_, rung_);
}

Qp::~Qp() {
  change({});
  if (setup_.send_depth != 0) setup_.uar->detach(qpn_);
  device_->return_queue_number(qpn_);
}

Qp::Attributes Qp::attributes() const {
  Attributes present = attributes_;
  if (has_failed()) present.qp_state = IBV_QPS_ERR;
  return present;
}

void Qp::check(const Attributes& next) const {
  if (next.port_num != only_port) refuse(EINVAL, "there is no port {}", next.port_num);
  if (!pkey_at(device_->options(), next.pkey_index)) {
    refuse(EINVAL, "there is no partition key at index {}", next.pkey_index);
  }
  if (next.qp_state == IBV_QPS_INIT || setup_.transport == Transport::ud) return;
  if (next.path_mtu < IBV_MTU_256 || next.path_mtu > device_->active_mtu()) {
    refuse(EINVAL, "the path's MTU has code {}, and the port's {}", static_cast<int>(next.path_mtu),
           static_cast<int>(device_->active_mtu()));
  }
  require_at_most("max_rd_atomic", next.max_rd_atomic, limits::reads_in_flight);
  require_at_most("max_dest_rd_atomic", next.max_dest_rd_atomic, limits::reads_in_flight);
  require_at_most("dest_qp_num", next.dest_qp_num, 0xffffff);
  require_at_most("min_rnr_timer", next.min_rnr_timer, 31);
  require_at_most("timeout", next.timeout, 31);
  require_at_most("retry_cnt", next.retry_cnt, 7);
  require_at_most("rnr_retry", next.rnr_retry, 7);
}

void Qp::change(const Attributes& next) {
  if (next.qp_state == IBV_QPS_RESET) {
    if (requester_ && device_->recorder() != nullptr) device_->recorder()->queues_destroyed(qpn_);
    requester_.reset();
    receiver_.reset();
    attributes_ = {};
    failure_announced_ = false;
    *entry_ = {QueueState::unconnected, 0, 0};
  } else if (next.qp_state == IBV_QPS_ERR) {
    attributes_.qp_state = IBV_QPS_ERR;
    set_entry({QueueState::failed, 0, 0});
  } else {
    check(next);
    if (attributes_.qp_state == IBV_QPS_RESET) start();
    attributes_ = next;
    configure();
    if (next.qp_state == IBV_QPS_RTS && requester_) log_ready();
  }
}

void Qp::log_ready() const {
  const Attributes& now = attributes_;
  device_->log(fmt::format(
      "QP {:#x} is ready: ring in {}, record in {}, CQ in {}; service level {}, traffic class {}, "
      "time-out {}, {} retries{}{}",
      qpn_, setup_.rings.pin->whereabouts(), setup_.dbrec.pin->whereabouts(),
      setup_.send_cq->setup().ring.pin->whereabouts(), now.ah_attr.sl,
      now.ah_attr.grh.traffic_class, now.timeout, now.retry_cnt,
      now.udp_source_port != 0 ? fmt::format(", UDP port {}", now.udp_source_port) : "",
      now.bond_port != 0 ? fmt::format(", port {} of the bond", now.bond_port) : ""));
}

void Qp::start() {
  if (setup_.send_depth != 0) start_requester();
  if (setup_.transport == Transport::dci || setup_.transport == Transport::xrc_send) return;

  Receiver::Setup receiver{.transport = queue_type(setup_.transport),
                           .fail = [this] { set_entry({QueueState::failed, 0, 0}); }};
  if (setup_.xrc_domain) {
    receiver.xrc = setup_.xrc_domain->queues.get();
  } else {
    receiver.destination = {setup_.srq ? &setup_.srq->ring() : nullptr, &setup_.receive_cq->queue(),
                            setup_.domain->number, setup_.user_index};
  }
  if (setup_.receive_depth != 0) {
    receiver.destination.ring =
        &receive_ring_.emplace(ReceiveRing::Layout{.entries = setup_.rings.bytes,
                                                   .depth = setup_.receive_depth,
                                                   .stride = setup_.receive_stride,
                                                   .dbrec = setup_.dbrec.words(),
                                                   .domain = setup_.domain->number});
  }
  receiver_.emplace(device_->port(), qpn_, std::move(receiver));
}

void Qp::start_requester() {
  hal::QueuePair pair{};
  pair.ring = reinterpret_cast<hal::mlx5::Segment*>(setup_.rings.bytes + setup_.receive_bytes());
  pair.dbrec = setup_.dbrec.words() + 1;
  pair.qpn = qpn_;
  pair.depth = setup_.send_depth;
  const Requester::Setup sending{.type = queue_type(setup_.transport),
                                 .domain = setup_.domain->number,
                                 .user_index = setup_.user_index,
                                 .max_segments = setup_.transport == Transport::dci
                                                     ? hal::max_wqe_segments
                                                     : hal::max_rc_wqe_segments,
                                 .owners = {setup_.rings.pin->owner(), setup_.dbrec.pin->owner()},
                                 .serves_other_stacks = true};
  requester_.emplace(device_->environment(), pair, setup_.send_cq->queue(), sending);
  if (trace::Recorder* recorder = device_->recorder()) recorder->queue_started(pair, sending);
  if (std::exchange(was_started_, true))
    stale_record_ = hal::load_with(sending.owners.dbrec, pair.dbrec);
  rung_ = {};
  wqes_counted_ = 0;
}

void Qp::set_entry(QueueEntry entry) {
  *entry_ = entry;
  if (requester_ && device_->recorder() != nullptr)
    device_->recorder()->queue_changed(qpn_, entry, path_);
}

Lid Qp::peer() const {
  const ibv_ah_attr& address = attributes_.ah_attr;
  if (!device_->options().roce) return address.dlid;
  const bool routed = address.grh.sgid_index == routed_gid_index && attributes_.peer_resolved;
  return routed ? lid_of(destination_gid(address)) : Lid{0};
}

void Qp::configure() {
  const Options& options = device_->options();
  const Transport transport = setup_.transport;
  const std::uint16_t partition = pkey_at(options, attributes_.pkey_index).value_or(0);
  const auto mtu = static_cast<std::uint16_t>(
      128 << (transport == Transport::ud ? device_->active_mtu() : attributes_.path_mtu));
  if (receiver_) {
    // A queue pair that may have no reads in flight towards it takes no atomics either.
    const bool answers = transport == Transport::dct || attributes_.max_dest_rd_atomic != 0;
    const auto allows = [&](unsigned flag) { return (attributes_.qp_access_flags & flag) != 0; };
    receiver_->set_rules({.dc_key = transport == Transport::ud ? attributes_.qkey : setup_.dc_key,
                          .access = {.remote_read = answers && allows(IBV_ACCESS_REMOTE_READ),
                                     .remote_write = allows(IBV_ACCESS_REMOTE_WRITE),
                                     .remote_atomic = answers && allows(IBV_ACCESS_REMOTE_ATOMIC)},
                          .masked_atomics = attributes_.masked_atomics,
                          .link_up = !options.port_down,
                          .partition = partition,
                          .first_psn = attributes_.rq_psn & psn_bits,
                          .mtu = mtu,
                          .rnr_timer = attributes_.min_rnr_timer});
  }
  path_ = {.link_up = !options.port_down && (!options.roce || options.gids == Gids::all),
           .partition = partition,
           .first_psn = attributes_.sq_psn & psn_bits,
           .patience = patience_of(attributes_),
           .rnr_retries = attributes_.rnr_retry,
           .mtu = mtu,
           .qkey = attributes_.qkey,
           .routed_gid = options.roce ? std::optional(routed_gid_index) : std::nullopt};
  if (requester_) requester_->set_path(path_);

  const bool sends = attributes_.qp_state == IBV_QPS_RTS;
  const bool answers_peers = receiver_ && attributes_.qp_state != IBV_QPS_INIT;
  if (!sends && !answers_peers) {
    set_entry({QueueState::unconnected, 0, 0});
  } else if (transport == Transport::dci || transport == Transport::dct) {
    set_entry({sends ? QueueState::initiator : QueueState::target, 0, 0});
  } else {
    set_entry(
        {sends ? QueueState::connected : QueueState::receiving, peer(), attributes_.dest_qp_num});
  }
}

void Qp::raise(ibv_event_type type, FirmwareEvent event) {
  setup_.events.raise(type);
  subscribers.tell(event, qpn_);
}

void Qp::fail() {
  if (attributes_.qp_state == IBV_QPS_RESET || has_failed()) return;
  set_entry({QueueState::failed, 0, 0});
  raise(IBV_EVENT_QP_FATAL, FirmwareEvent::queue_failed);
}

bool Qp::take_doorbells() {
  const Rung rung = std::exchange(rung_, {});
  if (!rung.own && !rung.shared) return false;
  if (!rung.own && stale_record_ &&
      hal::load_with(setup_.dbrec.pin->owner(), setup_.dbrec.words() + 1) == *stale_record_) {
    return false;
  }
  stale_record_.reset();
  const std::uint64_t before = requester_->posted();
  requester_->take_shared_doorbell();
  if (rung.own && requester_->posted() == before && !requester_->is_halted())
    check_record(*rung.own);
  return true;
}

/// The record may have been taken before its doorbell came, so it must fall short of the doorbell
/// too.
void Qp::check_record(const hal::WqeControl& doorbell) const {
  const std::uint64_t posted = requester_->posted();
  const auto lead = static_cast<std::int16_t>(posted - doorbell.index);
  // A doorbell is either a WQE's first bytes, or has no opcode and the index behind the last WQE.
  if (lead > 0 || (lead == 0 && doorbell.opcode == 0 && posted != 0)) return;
  device_->explain(fmt::format(
      "QP {:#x}: its doorbell was rung for index {}, but the send record is unchanged at {}; store "
      "the new count in the record's second word, big-endian, before ringing",
      qpn_, doorbell.index, posted & 0xffff));
}

bool Qp::step() {
  bool posted = false;
  if (requester_) {
    const bool rung = take_doorbells();
    if (!rung && requester_->is_waiting()) {
      requester_->resume();
    } else if (!rung && !explored_ && !has_failed()) {
      return false;
    }
    explored_ = device_->environment().explorer != nullptr && requester_->has_work();
    const std::uint64_t wqes = requester_->marks().wqes;
    posted = wqes != wqes_counted_;
    device_->count_wqes(wqes - std::exchange(wqes_counted_, wqes));
    if (requester_->is_halted()) fail();
  }
  if (receiver_ && has_failed()) {
    receiver_->flush();
    if (!std::exchange(failure_announced_, true)) announce_failure();
  }
  return posted;
}

void Qp::announce_failure() {
  // Where a receive has completed in error, that is all that software is told.
  switch (receiver_->failure()) {
    case Refusal::none:
    case Refusal::receive_too_short:
    case Refusal::receive_unusable:
    case Refusal::not_invalidatable: break;
    case Refusal::misaligned:
    case Refusal::verb_disabled:
    case Refusal::wrong_mtu:
    case Refusal::no_such_srq: raise(IBV_EVENT_QP_REQ_ERR, FirmwareEvent::invalid_request); break;
    default: raise(IBV_EVENT_QP_ACCESS_ERR, FirmwareEvent::access_error);
  }
  if (setup_.srq && setup_.transport != Transport::dct)
    raise(IBV_EVENT_QP_LAST_WQE_REACHED, FirmwareEvent::last_wqe_reached);
}

}  // namespace belfry::sim::vnic
