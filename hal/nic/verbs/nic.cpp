#include "hal/nic/verbs/nic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include <belfry/hal/base/error.hpp>

#include "hal/nic/mlx5/gpu_memory.hpp"
#include "hal/nic/soft/atomic_unit.hpp"
#include "hal/nic/soft/dma.hpp"
#include "hal/nic/soft/queue_memory.hpp"
#include "hal/nic/verbs/proxy.hpp"

namespace belfry::hal::verbs {
namespace {

struct Address {
  rdma::Endpoint endpoint;
  std::uint32_t staged_key;
  std::uint32_t max_message;
  std::uint16_t reads_in_flight;
  std::uint16_t has_real_gpu;
};

/// The work requests in a link's send queue. One completion queue must hold every link's.
std::uint32_t send_depth(const rdma::Port& port, int pes) {
  constexpr int least = 8;
  constexpr int most = 256;
  constexpr int receives = Link::receives;
  const ibv_device_attr& limits = port.limits();
  const int most_pes = std::min(limits.max_qp, limits.max_cqe / (receives + least));
  if (pes > most_pes) {
    throw Error(fmt::format("{} has queues for {} PEs, not {}; run fewer, or use another device",
                            port.path().device, most_pes, pes));
  }
  return std::min({most, limits.max_qp_wr, limits.max_cqe / pes - receives});
}

/// Messages shrink as the job grows, so that their buffers stay within a budget of pinned memory.
std::size_t message_bytes(std::size_t pes, bool any_real_gpu) {
  const std::size_t budget = std::size_t{any_real_gpu ? 8U : 1U} << 20;
  return std::clamp(std::bit_floor(budget / (pes * Link::buffers)), max_wqe_bytes,
                    std::size_t{64} << 10);
}

class Key final : public Registration {
 public:
  Key(Proxy& proxy, Keys& keys, Registered memory)
      : proxy_(&proxy), keys_(&keys), rkey_(memory.rkey) {
    const auto held = proxy.lock();
    lkey_ = keys.add(std::move(memory));
  }
  ~Key() override {
    const auto held = proxy_->lock();
    keys_->remove(lkey_);
  }
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;

  [[nodiscard]] std::uint32_t lkey() const override { return lkey_; }
  [[nodiscard]] std::uint32_t rkey() const override { return rkey_; }

 private:
  Proxy* proxy_;
  Keys* keys_;
  std::uint32_t lkey_ = 0;
  std::uint32_t rkey_;
};

class ProxyNic final : public Nic {
 public:
  ProxyNic(const Options& options, ErrorSink report)
      : has_real_gpu_(options.has_real_gpu),
        port_(options.path),
        depth_(send_depth(port_, options.pes)),
        marker_page_(Mapping::create(page_bytes(), /*shared=*/false)),
        marker_(register_own(marker_page_, {.local_write = true, .remote_read = true})),
        waker_(port_, options.pes * static_cast<int>(depth_ + Link::receives)),
        proxy_(shared_, links_, waker_, std::move(report)) {
    for (int pe = 0; pe < options.pes; ++pe) {
      links_.emplace_back(shared_, port_, waker_.completions(), pe, depth_);
    }
  }

  [[nodiscard]] NicTraits traits() const override {
    return {.max_message = std::uint64_t{1} << 30,
            .address_segments = 1,
            .real = true,
            .needs_flush = needs_flush_,
            .relaxes_ordering = !port_.is_software(),
            .patience = port_.patience()};
  }

  std::vector<std::byte> address() override {
    const Address address{port_.path().endpoint, marker_->rkey, port_.path().max_message,
                          port_.reads_in_flight(), has_real_gpu_};
    const auto bytes = std::as_bytes(std::span(&address, 1));
    return {bytes.begin(), bytes.end()};
  }

  [[nodiscard]] std::vector<std::uint32_t> link_numbers() const override {
    std::vector<std::uint32_t> numbers(links_.size());
    std::ranges::transform(links_, numbers.begin(), &Link::number);
    return numbers;
  }

  void take_link_numbers(std::span<const std::uint32_t> theirs) override {
    peer_numbers_.assign(theirs.begin(), theirs.end());
  }

  void set_peers(std::span<const std::byte> addresses) override {
    std::vector<Link::Peer> peers;
    bool any_real_gpu = false;
    for (const Link& link : links_) {
      Address address{};
      std::memcpy(&address, &addresses[link.pe() * sizeof address], sizeof address);
      const std::uint32_t number = peer_numbers_.at(link.pe());
      if (const auto why = rdma::mismatch(port_.path().endpoint, address.endpoint)) {
        throw Error(fmt::format("this PE's port cannot reach PE {}'s: {}", link.pe(), *why));
      }
      peers.push_back(
          {{address.endpoint, number, static_cast<std::uint8_t>(address.reads_in_flight)},
           address.staged_key,
           std::min(address.max_message, port_.path().max_message)});
      any_real_gpu = any_real_gpu || address.has_real_gpu != 0;
    }

    const std::size_t each = Link::buffers * message_bytes(links_.size(), any_real_gpu);
    buffers_ = Mapping::create(round_up(each * links_.size(), page_bytes()), /*shared=*/false);
    buffers_key_ = register_own(buffers_, Access::local());
    for (Link& link : links_) {
      try {
        link.connect(port_, peers[link.pe()], {buffers_.data() + link.pe() * each, each},
                     buffers_key_->lkey);
      } catch (const Error& error) {
        throw Error(
            fmt::format("{} to PE {}: {}", describe(port_.path()), link.pe(), error.what()));
      }
    }
    proxy_.start();
  }

  [[nodiscard]] mlx5::AddressVector address_vector(int peer) const override {
    return address_vector_of(peer);
  }

  std::unique_ptr<Registration> register_memory(const Region& region) override {
    prepare_dma(region.owner, region.bytes.data());
    prepare_atomics(region.owner, region.shares_atomics);
    Registered memory{region, nullptr, marker_->rkey};
    try {
      memory.with_device = mlx5::register_region(port_, region);
      memory.rkey = memory.with_device->rkey;
      if (mlx5::needs_flush(region.owner)) needs_flush_ = true;
    } catch (const Error&) {
      if (!region.owner.is_real_gpu() && !region.may_be_staged) throw;
    }
    return std::make_unique<Key>(proxy_, shared_.keys, std::move(memory));
  }

  std::unique_ptr<QueueSet> create_queues(const QueueRequest& request) override {
    return std::make_unique<Queues>(*this, request);
  }

  void watch_peers(bool on) override {
    const auto held = proxy_.lock();
    shared_.watching = on;
  }

  void stop() override { proxy_.stop(); }

 private:
  /// Only the proxy reads the rings, and it would have to copy them out of a GPU.
  static QueueRequest in_host_memory(QueueRequest request) {
    request.in_gpu = false;
    return request;
  }

  class Queues final : public QueueSet {
   public:
    Queues(ProxyNic& nic, const QueueRequest& request)
        : proxy_(&nic.proxy_),
          memory_(in_host_memory(request), nic.take_numbers(request.count), 0) {
      for (std::uint32_t i = 0; i < request.count; ++i) {
        rings_.emplace_back(nic.shared_, nic.links_, nic.waker_, request, memory_.pair(i));
      }
      proxy_->add(rings_, request.poster.is_real_gpu());
    }
    ~Queues() override { proxy_->remove(rings_); }
    Queues(const Queues&) = delete;
    Queues& operator=(const Queues&) = delete;

    [[nodiscard]] QueuePair pair(std::uint32_t index) const override {
      return rings_.at(index).pair();
    }
    /// The peer's ring plays no part: its proxy answers for all of them.
    void connect(std::uint32_t index, int peer, std::uint32_t /*peer_number*/) override {
      const auto held = proxy_->lock();
      rings_.at(index).connect(peer);
    }

   private:
    Proxy* proxy_;
    QueueMemory memory_;
    std::deque<Ring> rings_;
  };

  [[nodiscard]] rdma::Owned<ibv_mr> register_own(const Mapping& memory, Access access) const {
    return port_.register_memory({memory.data(), memory.size()},
                                 reinterpret_cast<std::uintptr_t>(memory.data()), access);
  }

  std::uint32_t take_numbers(std::uint32_t count) {
    constexpr std::uint64_t end = 1 << 24;
    const std::uint64_t first = next_number_.fetch_add(count);
    if (first + count > end) throw Error("queue pair numbers have run out; use --transport dc");
    return static_cast<std::uint32_t>(first);
  }

  bool has_real_gpu_;
  rdma::Port port_;
  std::uint32_t depth_;
  /// Registered only to reserve a remote key, which stands for all staged memory.
  Mapping marker_page_;
  rdma::Owned<ibv_mr> marker_;
  Mapping buffers_;
  rdma::Owned<ibv_mr> buffers_key_;
  Shared shared_;
  ProxyWaker waker_;
  std::deque<Link> links_;
  std::vector<std::uint32_t> peer_numbers_;
  /// The device itself writes to the memory of a GPU that does not keep such writes in order.
  std::atomic<bool> needs_flush_{false};
  std::atomic<std::uint64_t> next_number_{0x100};
  Proxy proxy_;
};

}  // namespace

std::unique_ptr<Nic> open_nic(const Options& options, ErrorSink report) {
  return std::make_unique<ProxyNic>(options, std::move(report));
}

}  // namespace belfry::hal::verbs
