#include <endian.h>
#include <fmt/core.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <cstring>

#include <belfry/sim/bare_queue_pair.hpp>

#include "sim/model/connection.hpp"
#include "sim/model/manual_scheduler.hpp"

namespace belfry::sim {

using hal::mlx5::wqebb_bytes;
using InUse = ManualScheduler::InUse;

struct BareQueuePair::State {
  ManualScheduler scheduler;
  std::optional<Connection> connection;
  std::vector<std::unique_ptr<hal::Registration>> registrations;

  [[nodiscard]] const hal::QueuePair& pair() const { return connection->pair(); }

  const hal::Registration& add(int pe, void* memory, std::size_t bytes, std::uint64_t address,
                               hal::Access access) {
    if (memory == nullptr && bytes != 0) throw Error("the memory to register is a null pointer");
    const InUse in_use(scheduler);
    // Both NICs number their keys alike. Using one up at the other end keeps an lkey from passing
    // for an rkey.
    connection->nic(1 - pe).register_memory({.bytes = {}, .access = {}});
    return *registrations.emplace_back(connection->nic(pe).register_memory(
        {.bytes = {static_cast<std::byte*>(memory), bytes}, .address = address, .access = access}));
  }
};

BareQueuePair::BareQueuePair(Transport transport, std::uint32_t depth, const Options& options)
    : state_(std::make_unique<State>()) {
  if (options.audit) {
    throw Error(
        "the audit follows only Belfry's own posting code; leave it off on a bare queue pair");
  }
  for (const Fault& fault : options.faults) {
    if (fault.kind == Fault::Kind::tiny_queues || fault.kind == Fault::Kind::wrap) {
      throw Error(
          "a bare queue pair has no fault for its size or counters; use `depth` and "
          "`Options::first_count`");
    }
  }
  const InUse in_use(state_->scheduler);
  state_->connection.emplace(
      options, hal::QueueRequest{
                   .type = transport == Transport::rc ? hal::QueueType::rc : hal::QueueType::dci,
                   .depth = depth,
                   .ignore_overrun = false});
}

BareQueuePair::~BareQueuePair() {
  const InUse in_use(state_->scheduler);
  state_->registrations.clear();
  state_->connection.reset();
}

std::uint32_t BareQueuePair::register_local(void* memory, std::size_t bytes,
                                            std::uint64_t address) {
  return state_->add(0, memory, bytes, address, hal::Access::local()).lkey();
}

std::uint32_t BareQueuePair::register_remote(void* memory, std::size_t bytes,
                                             std::uint64_t address) {
  return state_->add(1, memory, bytes, address, hal::Access::all()).rkey();
}

std::uint32_t BareQueuePair::number() const { return state_->pair().qpn; }

std::uint16_t BareQueuePair::next_index() const {
  return static_cast<std::uint16_t>(be32toh(*state_->pair().dbrec));
}

std::vector<std::byte> BareQueuePair::address_vector() const {
  const std::vector<hal::mlx5::Segment> segments = state_->connection->address_vector(1);
  const auto bytes = std::as_bytes(std::span(segments));
  return {bytes.begin(), bytes.end()};
}

void BareQueuePair::post(const void* wqe, std::size_t bytes) {
  const hal::QueuePair& pair = state_->pair();
  if (bytes == 0 || bytes > pair.depth * wqebb_bytes) {
    throw Error(fmt::format("cannot post {} bytes; this ring takes 1 to {}", bytes,
                            pair.depth * wqebb_bytes));
  }
  std::uint16_t index = next_index();
  for (std::size_t done = 0; done < bytes; done += wqebb_bytes) {
    std::memcpy(pair.ring + index++ % pair.depth * hal::mlx5::segments_per_wqebb,
                static_cast<const std::byte*>(wqe) + done,
                std::min<std::size_t>(wqebb_bytes, bytes - done));
  }
  *pair.dbrec = htobe32(index);
  ring_doorbell(htobe64(std::uint64_t{index} << 40 | pair.qpn << 8));
}

std::optional<BareQueuePair::Completion> BareQueuePair::poll() {
  const hal::QueuePair& pair = state_->pair();
  const std::uint32_t consumed = be32toh(*pair.cq_dbrec);
  do {
    mlx5_err_cqe cqe{};
    std::memcpy(&cqe, &pair.completions[consumed % pair.depth], sizeof cqe);
    const unsigned kind = cqe.op_own >> 4;
    if (kind != MLX5_CQE_INVALID &&
        (cqe.op_own & MLX5_CQE_OWNER_MASK) == consumed / pair.depth % 2) {
      *pair.cq_dbrec = htobe32((consumed + 1) & 0xffffff);
      return Completion{be16toh(cqe.wqe_counter),
                        kind == MLX5_CQE_REQ ? std::uint8_t{0} : cqe.syndrome};
    }
  } while (state_->scheduler.step());
  return std::nullopt;
}

const std::string& BareQueuePair::errors() const { return state_->connection->reports(); }

BareQueuePair::Rings BareQueuePair::rings() const {
  const hal::QueuePair& pair = state_->pair();
  return {pair.ring, pair.dbrec, pair.completions, pair.cq_dbrec, pair.depth};
}

void BareQueuePair::ring_doorbell(std::uint64_t stored) {
  const InUse in_use(state_->scheduler);
  *state_->pair().doorbell = stored;
  state_->pair().trap->rung();
}

void BareQueuePair::run() {
  while (state_->scheduler.step()) {
  }
}

}  // namespace belfry::sim
