// What a PE needs as its job grows.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "hal/base/scheduler.hpp"
#include "sim/model/nic.hpp"
#include "src/bootstrap/in_process.hpp"
#include "src/runtime/queues/context_queues.hpp"
#include "src/runtime/queues/queue_numbers.hpp"

namespace belfry {
namespace {

using Numbers = std::vector<std::uint32_t>;

/// PE 0 of a job whose other PEs all say what it says.
struct Echo final : Bootstrap {
  explicit Echo(int pes) : size(pes) {}

  [[nodiscard]] Placement placement() const override { return {0, size}; }
  std::vector<std::byte> allgather(std::span<const std::byte> mine) override {
    std::vector<std::byte> all;
    for (int pe = 0; pe < size; ++pe) all.insert(all.end(), mine.begin(), mine.end());
    received += all.size();
    largest = std::max(largest, all.size());
    return all;
  }
  void end_job(int /*status*/, std::string_view cause) override { FAIL(cause); }
  void leave() override {}

  int size;
  std::size_t received = 0;
  std::size_t largest = 0;
};

TEST_CASE("DC's queues do not grow with the job, and need no exchange") {
  constexpr std::uint32_t contexts = 3;
  Settings settings;
  settings.transport = Transport::dc;
  for (const int pes : {4, 64, 16384}) {
    Echo job(pes);
    sim::Nic nic(std::make_shared<sim::Fabric>(1, sim::Fabric::Reach::one_process), 0, {},
                 [](const std::string& cause) { FAIL_CHECK(cause); });
    nic.set_peers(nic.address());
    ContextQueues queues({contexts, 1, 16}, {}, settings, nic, job);
    nic.stop();
    for (std::uint32_t context = 0; context < contexts; ++context) {
      detail::ContextState state{};
      queues.assign(context, state);
      CHECK(state.queue_count == 4);
    }
    CHECK(job.received == 0);
  }
}

TEST_CASE("consecutive queue numbers cost 16 bytes a peer, and scattered ones a bounded buffer") {
  constexpr int pes = 256;
  Numbers mine(std::size_t{8} * pes);
  std::iota(mine.begin(), mine.end(), 100);
  Echo consecutive(pes);
  CHECK(exchange_queue_numbers(consecutive, mine).back() == 100 + 7 * pes);
  CHECK(consecutive.received == 16 * pes);

  std::ranges::reverse(mine);
  Echo scattered(pes);
  CHECK(exchange_queue_numbers(scattered, mine, 65536).back() == 100 + pes - 1);
  CHECK(scattered.largest == 65536);
}

TEST_CASE("each queue pair learns the number of its other end, however the numbers lie") {
  constexpr int pes = 5;
  constexpr std::size_t pairs = std::size_t{7} * pes;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same numbers in every run.
  std::vector<Numbers> numbers(pes, Numbers(pairs));
  for (int pe = 0; pe < pes; ++pe) {
    std::uint32_t next = 1000 * pe;
    for (std::uint32_t& number : numbers[pe]) number = next += random() % (1 + 3 * pe) == 0 ? 9 : 1;
  }
  for (const std::size_t buffer : {1, 130, 1 << 20}) {
    InProcessJob job(pes, [] {});
    std::vector<Numbers> found(pes);
    std::vector<std::unique_ptr<hal::TaskHandle>> tasks(pes);
    for (int pe = 0; pe < pes; ++pe) {
      tasks[pe] = hal::scheduler().spawn("pe", {}, [&, pe] {
        found[pe] = exchange_queue_numbers(*job.bootstrap_of(pe), numbers[pe], buffer);
      });
    }
    tasks.clear();
    for (int pe = 0; pe < pes; ++pe) {
      Numbers wanted(pairs);
      for (std::size_t i = 0; i < pairs; ++i) wanted[i] = numbers[i % pes][i - i % pes + pe];
      CHECK(found[pe] == wanted);
    }
  }
}

}  // namespace
}  // namespace belfry
