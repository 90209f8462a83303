#include "hal/nic/mlx5/watcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "hal/nic/mlx5/completions.hpp"
#include "hal/nic/soft/decoder.hpp"

namespace belfry::hal::mlx5 {
namespace {

using namespace std::chrono_literals;

constexpr auto interval = 200ms;
constexpr auto grace = 1500ms;
constexpr std::size_t routine_copy_bytes = 2 << 20;

rdma::Owned<ibv_qp> make_probe_pair(const rdma::Port& port, ibv_cq& completions) {
  ibv_qp_init_attr attributes{};
  attributes.qp_type = IBV_QPT_RC;
  attributes.send_cq = attributes.recv_cq = &completions;
  attributes.cap.max_send_wr = 1;
  attributes.cap.max_send_sge = 1;
  auto pair = rdma::own(ibv_create_qp(port.domain(), &attributes), "create a queue pair");
  port.initialize(*pair, {.remote_write = true});
  return pair;
}

const char* remedy_for(Syndrome syndrome) {
  switch (syndrome) {
    case Syndrome::retries_exceeded: return "; that PE has died, or the link to it is down";
    case Syndrome::remote_access: return "; that PE no longer has the memory registered";
    case Syndrome::local_protection: return "; the local buffer is no longer registered";
    case Syndrome::flushed: return "; an error at the other end has stopped the queue";
    default: return "; the driver may say more in dmesg";
  }
}

bool is_in_real_gpu(const WatchedQueues& queues, const QueuePair& pair) {
  return pair.in_gpu && queues.poster.is_real_gpu();
}

/// Posters do not reuse the WQEBBs of a WQE that has failed.
std::optional<Wqe> read_wqe(const WatchedQueues& queues, const QueuePair& pair, std::uint16_t index,
                            std::span<std::byte> bytes) {
  for (std::uint32_t wqebb = 0; wqebb < bytes.size() / wqebb_bytes; ++wqebb) {
    const std::size_t first = std::size_t{(index + wqebb) & (pair.depth - 1)} * segments_per_wqebb;
    copy_with(pair.in_gpu ? queues.poster : Processor{}, &bytes[std::size_t{wqebb} * wqebb_bytes],
              pair.ring + first, wqebb_bytes);
  }
  Wqe wqe;
  if (decode(bytes, queues.type, wqe)) return std::nullopt;
  return wqe;
}

}  // namespace

Watcher::Watcher(const Card& card, int rank, ErrorSink sink)
    : card_(&card),
      rank_(rank),
      sink_(std::move(sink)),
      probe_completions_(rdma::own(ibv_create_cq(card.port.context(), 2, nullptr, nullptr, 0),
                                   "create a completion queue")),
      prober_(make_probe_pair(card.port, *probe_completions_)),
      probed_(make_probe_pair(card.port, *probe_completions_)) {
  const int events = card.port.context()->async_fd;
  if (fcntl(events, F_SETFL, fcntl(events, F_GETFL) | O_NONBLOCK) != 0) {
    rdma::fail("watch the device's events", errno);
  }
}

void Watcher::describe(Address& address) const {
  address.prober = prober_->qp_num;
  address.probed = probed_->qp_num;
}

void Watcher::start() {
  const Peers& peers = card_->peers;
  const int previous = (rank_ + peers.size() - 1) % peers.size();
  card_->port.connect(*prober_, peers.connection(next_pe(), peers.at(next_pe()).probed));
  card_->port.connect(*probed_, peers.connection(previous, peers.at(previous).prober));
  task_ =
      scheduler().spawn("belfry-mlx5", {.scheduler = current_task().scheduler}, [this] { run(); });
}

void Watcher::stop() {
  scheduler().notify(stopped_);
  task_.reset();
}

void Watcher::add(const WatchedQueues& queues) {
  const std::scoped_lock lock(mutex_);
  const QueuePair& first = queues.pairs.at(0);
  if (is_in_real_gpu(queues, first) && copy_.bytes().size() < first.depth * sizeof(Cqe)) {
    copy_ = NicPages(queues.poster, /*in_gpu=*/false, first.depth * sizeof(Cqe));
  }
  queues_.push_back(&queues);
}

void Watcher::remove(const WatchedQueues& queues) {
  const std::scoped_lock lock(mutex_);
  std::erase(queues_, &queues);
}

void Watcher::probe_peer(bool on) {
  const std::scoped_lock lock(mutex_);
  probing_ = on && next_pe() != rank_;
}

// The watcher's task does the looking, since a copy from the GPU may be stuck behind the very
// kernel that has met the error.
void Watcher::report_errors() {
  error_met_ = true;
  const auto deadline = scheduler().now() + 2 * grace;
  while (!reported_ && stopped_.count == 0 && scheduler().now() < deadline) {
    scheduler().wait(stopped_, 0, interval / 10);
  }
}

void Watcher::run() {
  while (stopped_.count == 0 && !reported_) {
    look(error_met_ ? Extent::all : Extent::routine);
    scheduler().wait(stopped_, 0, interval);
  }
}

void Watcher::look(Extent extent) {
  const std::scoped_lock lock(mutex_);
  try {
    read_events();
    read_completions(extent);
    if (probing_) probe();
  } catch (const std::exception& error) {
    note({error.what(), false});
  }
  if (!finding_ || (finding_->secondary && scheduler().now() < due_)) return;
  sink_(finding_->text);
  reported_ = true;  // Only now, so that no poster gets ahead with a poorer message.
}

void Watcher::note(Finding finding) {
  if (finding_ && (!finding_->secondary || finding.secondary)) return;
  finding_ = std::move(finding);
  due_ = scheduler().now() + grace;
}

void Watcher::read_events() {
  const rdma::Path& path = card_->port.path();
  for (ibv_async_event event{}; ibv_get_async_event(card_->port.context(), &event) == 0;) {
    const ibv_event_type type = event.event_type;
    const char* what = ibv_event_type_str(type);
    if (type == IBV_EVENT_PORT_ERR && event.element.port_num == path.port) {
      note({fmt::format("{} has gone down; check the cable and switch", rdma::describe(path)),
            false});
    } else if (type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR ||
               type == IBV_EVENT_SRQ_ERR) {
      note({fmt::format("{} reports: {}; the driver may say more in dmesg", path.device, what),
            false});
    } else if (type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR ||
               type == IBV_EVENT_QP_ACCESS_ERR) {
      note({fmt::format("{} reports of QP {:#x}: {}; a peer's request may have been refused",
                        path.device, event.element.qp->qp_num, what),
            true});
    }
    ibv_ack_async_event(&event);
  }
}

void Watcher::read_completions(Extent extent) {
  const std::size_t first = extent == Extent::all ? 0 : std::exchange(next_in_gpu_, 0);
  std::size_t passed = 0;
  std::size_t copied_bytes = 0;
  for (const WatchedQueues* queues : queues_) {
    for (std::size_t i = 0; i < queues->pairs.size(); ++i) {
      const QueuePair& pair = queues->pairs[i];
      if (!is_in_real_gpu(*queues, pair)) {
        read_completions(*queues, i, {pair.completions, pair.depth});
      } else if (passed++ >= first && (extent == Extent::all || next_in_gpu_ == 0)) {
        const std::span copy(reinterpret_cast<Cqe*>(copy_.data()), pair.depth);
        copy_with(queues->poster, copy.data(), pair.completions, copy.size_bytes());
        read_completions(*queues, i, copy);
        // A small copy takes as long as one of this size.
        copied_bytes += std::max<std::size_t>(copy.size_bytes(), 32 << 10);
        if (extent == Extent::routine && copied_bytes >= routine_copy_bytes) next_in_gpu_ = passed;
      }
    }
  }
}

void Watcher::read_completions(const WatchedQueues& queues, std::size_t index,
                               std::span<const Cqe> entries) {
  const QueuePair& pair = queues.pairs[index];
  const std::optional<FailedWqe> failed = first_error(entries);
  if (!failed) return;
  std::array<std::byte, max_wqe_bytes> bytes{};
  const std::optional<Wqe> wqe = read_wqe(queues, pair, failed->index, bytes);
  std::optional<int> peer;
  if (queues.type == QueueType::rc) peer = queues.peers[index];
  if (wqe && wqe->dc) peer = card_->peers.owner_of(wqe->dc->key);
  note({fmt::format("WQE {} of QP {:#x}{} failed with {} (syndrome {:#04x}, vendor's {:#04x}){}{}",
                    failed->index, pair.qpn, peer ? fmt::format(" to PE {}", *peer) : "",
                    name(failed->syndrome), static_cast<unsigned>(failed->syndrome),
                    failed->vendor_syndrome, wqe ? ": " + hal::describe(*wqe) : "",
                    remedy_for(failed->syndrome)),
        failed->syndrome == Syndrome::flushed});
}

void Watcher::probe() {
  ibv_wc completion{};
  if (probe_in_flight_ && ibv_poll_cq(probe_completions_.get(), 1, &completion) == 0) return;
  if (completion.status != IBV_WC_SUCCESS) {
    probing_ = false;
    note({fmt::format("PE {} no longer answers on QP {:#x} ({}); it has died, or the link to it is "
                      "down",
                      next_pe(), prober_->qp_num, ibv_wc_status_str(completion.status)),
          false});
    return;
  }
  // A write of no bytes needs no key, and the peer's card answers it for as long as the QP exists.
  ibv_send_wr request{};
  request.opcode = IBV_WR_RDMA_WRITE;
  request.send_flags = IBV_SEND_SIGNALED;
  ibv_send_wr* refused = nullptr;
  rdma::check(ibv_post_send(prober_.get(), &request, &refused), "probe a peer");
  probe_in_flight_ = true;
}

}  // namespace belfry::hal::mlx5
