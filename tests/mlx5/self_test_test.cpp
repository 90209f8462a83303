#include "src/runtime/queues/self_test.hpp"

#include <doctest/doctest.h>

#include <chrono>
#include <thread>

#include <belfry/detail/kernel_trial.hpp>
#include <belfry/detail/queue/post.hpp>
#include <belfry/hal/base/error.hpp>

#include "sim/model/fabric.hpp"
#include "sim/model/nic.hpp"

namespace belfry {
namespace {

using namespace std::chrono_literals;

class Alone final : public Bootstrap {
 public:
  [[nodiscard]] Placement placement() const override { return {}; }
  std::vector<std::byte> allgather(std::span<const std::byte> mine) override {
    return {mine.begin(), mine.end()};
  }
  void end_job(int /*status*/, std::string_view cause) override { FAIL(cause); }
  void leave() override {}
};

enum class Flaw : std::uint8_t { none, byte_order, no_atomics, stalled };

/// The simulated NIC, with one flaw.
class FlawedNic final : public hal::Nic {
 public:
  explicit FlawedNic(Flaw flaw)
      : flaw_(flaw),
        nic_(std::make_shared<sim::Fabric>(1, sim::Fabric::Reach::one_host), 0, {},
             [](const std::string&) {}) {}

  [[nodiscard]] hal::NicTraits traits() const override {
    hal::NicTraits traits = nic_.traits();
    if (flaw_ == Flaw::byte_order) traits.big_endian_replies = !traits.big_endian_replies;
    traits.needs_flush = true;
    return traits;
  }
  std::vector<std::byte> address() override { return nic_.address(); }
  void set_peers(std::span<const std::byte> addresses) override { nic_.set_peers(addresses); }
  [[nodiscard]] hal::mlx5::AddressVector address_vector(int peer) const override {
    return nic_.address_vector(peer);
  }
  std::unique_ptr<hal::Registration> register_memory(const hal::Region& region) override {
    hal::Region granted = region;
    granted.access.remote_atomic = flaw_ != Flaw::no_atomics;
    return nic_.register_memory(granted);
  }
  std::unique_ptr<hal::QueueSet> create_queues(const hal::QueueRequest& request) override {
    if (flaw_ == Flaw::stalled) nic_.stall();
    return nic_.create_queues(request);
  }
  void stop() override { nic_.stop(); }

 private:
  Flaw flaw_;
  sim::Nic nic_;
};

void test_with(Flaw flaw, Transport transport) {
  FlawedNic nic(flaw);
  Alone bootstrap;
  nic.set_peers(nic.address());
  self_test(nic, bootstrap, transport, flaw == Flaw::stalled ? 10ms : 60s);
}

TEST_CASE("the self-test passes a sound NIC, and names the operation that a flawed one fails") {
  using doctest::Contains;
  for (const Transport transport : {Transport::rc, Transport::dc}) {
    CHECK_NOTHROW(test_with(Flaw::none, transport));
    CHECK_THROWS_WITH_AS(test_with(Flaw::byte_order, transport),
                         Contains("an atomic add of 8 bytes gave the wrong old value. Update"),
                         Error);
    CHECK_THROWS_WITH_AS(test_with(Flaw::no_atomics, transport),
                         Contains("an atomic add of 8 bytes failed with remote access error"),
                         Error);
    CHECK_THROWS_WITH_AS(test_with(Flaw::stalled, transport),
                         Contains("from PE 0 to PE 0, a write never completed"), Error);
  }
}

constexpr auto short_limit = 10ms;

/// Stands for a kernel that waits for the GPU before each post. Its NIC is stalled.
void post_late(int /*device*/, const void* argument) {
  const auto& trial = *static_cast<const detail::KernelTrial*>(argument);
  for (int round = 0; round < 2; ++round) {
    std::this_thread::sleep_for(2 * short_limit);
    const auto start = std::chrono::steady_clock::now();
    const detail::Position end = detail::post(
        trial.queues[0], trial.to[0],
        detail::TransferBody{detail::Direction::put, trial.sources[0], 8}, hal::ErrorChannel{});
    trial.report->outcomes[0] = detail::await_trial(trial, 0, end);
    CHECK(std::chrono::steady_clock::now() - start >= short_limit);
  }
}

TEST_CASE("each WQE of the self-test's kernel gets the whole time limit, however late it is") {
  FlawedNic nic(Flaw::stalled);
  Alone bootstrap;
  nic.set_peers(nic.address());
  hal::GpuCalls calls = hal::emulated_gpu_calls();
  calls.run_self_test = post_late;
  CHECK_THROWS_WITH_AS(kernel_self_test(nic, bootstrap, Settings{}, {&calls, 0}, short_limit),
                       doctest::Contains("from a kernel of PE 0 to PE 0, a write never completed"),
                       Error);
}

}  // namespace
}  // namespace belfry
