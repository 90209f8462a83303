#include "hal/nic/mlx5/nic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "hal/nic/mlx5/doorbells.hpp"
#include "hal/nic/mlx5/gpu_memory.hpp"
#include "hal/nic/mlx5/rings.hpp"
#include "hal/nic/mlx5/watcher.hpp"

namespace belfry::hal::mlx5 {
namespace {

class MemoryKeys final : public Registration {
 public:
  explicit MemoryKeys(rdma::Owned<ibv_mr> region) : region_(std::move(region)) {}
  [[nodiscard]] std::uint32_t lkey() const override { return region_->lkey; }
  [[nodiscard]] std::uint32_t rkey() const override { return region_->rkey; }

 private:
  rdma::Owned<ibv_mr> region_;
};

class DirectNic final : public Nic {
 public:
  DirectNic(const rdma::Path& path, const Options& options, ErrorSink sink)
      : options_(options),
        card_(path, options.dc),
        registers_(card_.port),
        pages_(options.gpu),
        relay_(options.gpu),
        relaying_(options.relay),
        watcher_(card_, options.rank, std::move(sink)) {}

  [[nodiscard]] NicTraits traits() const override {
    return {.max_message = std::min(card_.port.path().max_message, 1U << log_max_message),
            .address_segments = compact_ ? 1U : 3U,
            .big_endian_replies = card_.capabilities.big_endian_replies,
            .real = true,
            .shares_atomics = false,
            .needs_flush = needs_flush(options_.gpu),
            .relaxes_ordering = true,
            .costly_queues = true,
            .patience = card_.port.patience()};
  }

  std::vector<std::byte> address() override {
    Address mine{.endpoint = card_.port.path().endpoint,
                 .reads_in_flight = card_.port.reads_in_flight()};
    if (card_.target) card_.target->describe(mine);
    watcher_.describe(mine);
    const auto bytes = std::as_bytes(std::span(&mine, 1));
    return {bytes.begin(), bytes.end()};
  }

  void set_peers(std::span<const std::byte> addresses) override {
    card_.peers.set_peers(addresses, options_.dc);
    compact_ = card_.capabilities.compact_address && !card_.peers.any_global();
    watcher_.start();
  }

  [[nodiscard]] AddressVector address_vector(int peer) const override {
    return card_.peers.dc_vector(peer, compact_);
  }

  std::unique_ptr<Registration> register_memory(const Region& region) override {
    return std::make_unique<MemoryKeys>(register_region(card_.port, region));
  }

  std::unique_ptr<QueueSet> create_queues(const QueueRequest& request) override {
    return std::make_unique<Queues>(*this, request);
  }

  void watch_peers(bool on) override { watcher_.probe_peer(on); }
  void report_errors() override { watcher_.report_errors(); }

  void stop() override {
    watcher_.stop();
    relay_.stop();
  }

 private:
  /// The card's queues as their posters see them.
  class Queues final : public QueueSet {
   public:
    Queues(DirectNic& nic, const QueueRequest& request)
        : nic_(&nic),
          made_(nic.card_.capabilities.devx &&
                        (request.poster.calls != nullptr || request.type == QueueType::dci)
                    ? make_devx_queues(nic.card_, nic.registers_, request)
                    : make_verbs_queues(nic.card_, request)),
          seen_{request.type, request.poster, std::vector<QueuePair>(request.count),
                std::vector<std::atomic<int>>(request.count)} {
      for (std::uint32_t i = 0; i < request.count; ++i) seen_.pairs[i] = made_->pair(i);
      relayed_ = request.poster.calls != nullptr && !nic.map_doorbells(seen_.pairs, holds_);
      if (relayed_) nic.relay_.add(seen_.pairs);
      if (request.watched) nic.watcher_.add(seen_);
    }

    ~Queues() override {
      nic_->watcher_.remove(seen_);
      if (relayed_) nic_->relay_.remove(seen_.pairs);
    }

    Queues(const Queues&) = delete;
    Queues& operator=(const Queues&) = delete;

    [[nodiscard]] QueuePair pair(std::uint32_t index) const override {
      return seen_.pairs.at(index);
    }

    void connect(std::uint32_t index, int peer, std::uint32_t peer_number) override {
      seen_.peers.at(index) = peer;
      made_->connect(index, peer, peer_number);
    }

   private:
    DirectNic* nic_;
    std::unique_ptr<QueueSet> made_;
    std::vector<DoorbellPages::Hold> holds_;
    WatchedQueues seen_;
    bool relayed_ = false;
  };

  bool map_doorbells(std::span<QueuePair> pairs, std::vector<DoorbellPages::Hold>& holds) {
    if (relaying_) return false;
    if (pages_.map(pairs, holds)) return true;
    relaying_ = true;
    fmt::print(stderr,
               "belfry: PE {}: the GPU cannot map the doorbell of {}, so a host thread rings it, "
               "which is slower. {}; --doorbell-relay silences this\n",
               options_.rank, card_.port.path().device, options_.gpu.calls->doorbell_remedy);
    return false;
  }

  Options options_;
  Card card_;
  bool compact_ = false;
  DoorbellRegisters registers_;
  DoorbellPages pages_;
  DoorbellRelay relay_;
  bool relaying_;
  Watcher watcher_;
};

}  // namespace

std::unique_ptr<Nic> open_nic(const rdma::Path& path, const Options& options, ErrorSink sink) {
  return std::make_unique<DirectNic>(path, options, std::move(sink));
}

}  // namespace belfry::hal::mlx5
