// Three verbs NICs in one process, on whichever device is there, with WQEs written by hand.
#include <doctest/doctest.h>
#include <endian.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <random>

#include <belfry/hal/base/error.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/nic/soft/decoder.hpp"
#include "hal/nic/verbs/nic.hpp"

namespace belfry::hal::verbs {
namespace {

using namespace std::chrono_literals;
using doctest::Contains;
/// Big-endian words, as in a hex dump.
using Words = std::vector<std::uint32_t>;

constexpr int pes = 3;
constexpr std::uint32_t address = 0x10000000;
constexpr std::uint32_t region_bytes = 256 << 10;
constexpr std::uint32_t depth = 64;
constexpr std::uint32_t nop = 0x00, write = 0x08, read = 0x10, fetch_add = 0x12;
constexpr std::uint32_t masked_add_4 = 0x08000015;

/// The stand-in GPU's pointers lead to pages that nobody may touch. Its bytes lie just before them.
std::array<const std::byte*, pes> gpu_windows{};

void* behind_window(const void* pointer) {
  auto* byte = static_cast<std::byte*>(const_cast<void*>(pointer));
  for (const std::byte* window : gpu_windows) {
    if (window != nullptr && byte >= window && byte < window + region_bytes) {
      return byte - region_bytes;
    }
  }
  return byte;
}

Processor stand_in_gpu() {
  static const GpuCalls calls = [] {
    GpuCalls made{};
    made.pin = [](int, void* memory, std::size_t) { return memory; };
    made.unpin = [](void*) noexcept {};
    made.export_memory = [](int, void*, std::size_t) { return DmaBuffer{}; };
    made.copy = [](int, void* to, const void* from, std::size_t bytes) {
      std::memcpy(behind_window(to), behind_window(from), bytes);
    };
    return made;
  }();
  return {&calls};
}

template <class Predicate>
void await(Predicate ready) {
  const auto deadline = scheduler().now() + 60s;
  for (std::uint32_t attempt = 0; !ready(); ++attempt) {
    if (scheduler().now() > deadline) FAIL("nothing came");
    scheduler().pause(attempt);
  }
}

rdma::Path usable_path() {
  const char* device = std::getenv("BELFRY_DEVICE");
  return rdma::choose_path(rdma::list_devices(), {.devices = device != nullptr ? device : ""});
}

struct Setup {
  std::array<bool, pes> on_gpu{};
  std::uint32_t max_message = UINT32_MAX;
};

/// PE 0 posts to a DC initiator. Each PE has one region of noise.
struct Job {
  explicit Job(const Setup& setup = {}) {
    rdma::Path path = usable_path();
    path.max_message = std::min(path.max_message, setup.max_message);
    std::vector<std::byte> addresses;
    for (int pe = 0; pe < pes; ++pe) {
      nics[pe] = open_nic({path, pe, pes, setup.on_gpu[pe]}, [this, pe](const std::string& cause) {
        const std::scoped_lock lock(mutex);
        if (pe == 0) reported += cause + '\n';
      });
      for (const std::byte byte : nics[pe]->address()) addresses.push_back(byte);
    }
    std::minstd_rand random(1);
    for (int pe = 0; pe < pes; ++pe) {
      std::array<std::uint32_t, pes> other_ends{};
      for (int peer = 0; peer < pes; ++peer) other_ends[peer] = nics[peer]->link_numbers().at(pe);
      nics[pe]->take_link_numbers(other_ends);
      nics[pe]->set_peers(addresses);
      memory[pe] = Mapping::create(2 * region_bytes, /*shared=*/false);
      std::generate_n(at(pe, 0), region_bytes, [&] { return std::byte(random() >> 8); });
      gpu_windows[pe] = at(pe, region_bytes);
      REQUIRE(mprotect(at(pe, region_bytes), region_bytes, PROT_NONE) == 0);
      const bool on_gpu = setup.on_gpu[pe];
      keys[pe] =
          nics[pe]->register_memory({.bytes = {at(pe, on_gpu ? region_bytes : 0), region_bytes},
                                     .address = address,
                                     .access = Access::all(),
                                     .owner = on_gpu ? stand_in_gpu() : Processor{}});
      rkeys[pe] = keys[pe]->rkey();
    }
    queues = nics[0]->create_queues({.type = QueueType::dci,
                                     .depth = depth,
                                     .poster = setup.on_gpu[0] ? stand_in_gpu() : Processor{}});
    pair = queues->pair(0);
    trapped = !setup.on_gpu[0];
  }

  [[nodiscard]] std::byte* at(int pe, std::size_t offset) const {
    return memory[pe].data() + offset;
  }
  [[nodiscard]] std::uint32_t word(int pe, std::size_t offset) const {
    std::uint32_t value = 0;
    std::memcpy(&value, at(pe, offset), sizeof value);
    return value;
  }
  [[nodiscard]] Words data(std::uint32_t offset, std::uint32_t bytes) const {
    return {bytes, keys[0]->lkey(), 0, address + offset};
  }

  /// Places a signalled WQE.
  void place(std::uint32_t opcode, int pe, std::uint32_t offset, const std::vector<Words>& rest) {
    Words wqe{opcode | (wqebbs & 0xffff) << 8, 0, 8, 0};
    if (opcode != nop) {
      const mlx5::AddressVector vector = nics[0]->address_vector(pe);
      for (const std::uint32_t wire : vector.segments[0].words) wqe.push_back(be32toh(wire));
      for (const std::uint32_t part : {0U, address + offset, rkeys[pe], 0U}) wqe.push_back(part);
    }
    for (const Words& segment : rest) std::ranges::copy(segment, std::back_inserter(wqe));
    wqe[1] = pair.qpn << 8 | static_cast<std::uint32_t>(wqe.size() / 4);
    for (std::size_t i = 0; i < wqe.size(); ++i) {
      pair.ring[(wqebbs * 4 + i / 4) % (depth * 4)].words[i % 4] = htobe32(wqe[i]);
    }
    indices.push_back(wqebbs);
    wqebbs += static_cast<std::uint32_t>(wqe.size() + 15) / 16;
  }

  /// Rings, checks that a CQE comes for each WQE in turn, and gives their syndromes.
  std::vector<Syndrome> run() {
    __atomic_store_n(pair.dbrec, htobe32(wqebbs), __ATOMIC_RELEASE);
    __atomic_store_n(pair.doorbell, htobe64(std::uint64_t{wqebbs} << 40 | pair.qpn << 8),
                     __ATOMIC_RELEASE);
    if (trapped) pair.trap->rung();
    std::vector<Syndrome> syndromes;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const mlx5::Cqe& cqe = pair.completions[i];
      const auto tail = [&] { return be32toh(__atomic_load_n(&cqe.tail, __ATOMIC_ACQUIRE)); };
      await([&] { return (tail() & 0xf0) != 0xf0; });
      CHECK((tail() >> 16) == indices[i]);
      syndromes.push_back((tail() & 0xf0) == 0 ? Syndrome::none : Syndrome{cqe.syndrome});
    }
    return syndromes;
  }

  void run_cleanly() {
    CHECK(run() == std::vector(indices.size(), Syndrome::none));
    CHECK(reports() == "");
  }

  doctest::String reports() {
    const std::scoped_lock lock(mutex);
    return reported.c_str();
  }

  std::mutex mutex;
  std::string reported;
  std::array<Mapping, pes> memory;
  std::array<std::unique_ptr<Nic>, pes> nics;
  std::array<std::unique_ptr<Registration>, pes> keys;
  std::array<std::uint32_t, pes> rkeys{};
  std::unique_ptr<QueueSet> queues;
  QueuePair pair{};
  bool trapped = true;
  std::uint32_t wqebbs = 0;
  std::vector<std::uint32_t> indices;
};

/// Each place in the two ends' memory, and a limit that makes more pieces than a link has room for.
const std::array<Setup, 4> setups{{{.max_message = 256},
                                   {.on_gpu = {true, false, false}},
                                   {.on_gpu = {false, true, false}},
                                   {.on_gpu = {true, true, false}}}};

TEST_CASE("transfers are split and staged as the device needs, and complete in their own order") {
  for (const Setup& setup : setups) {
    Job job(setup);
    constexpr std::uint32_t bytes = 100'001;
    constexpr std::uint32_t half = region_bytes / 2;
    const std::byte beyond = *job.at(1, 3 + bytes);
    job.place(write, 1, 3, {job.data(1, 1000), job.data(1001, bytes - 1000)});
    job.place(write, 2, 0, {{0x80000004, 0x01020304, 0, 0}});
    job.place(nop, 0, 0, {});
    job.place(write, 1, 0, {});
    job.place(read, 1, 3, {job.data(half, bytes)});
    job.run_cleanly();
    CHECK(std::memcmp(job.at(1, 3), job.at(0, 1), bytes) == 0);
    CHECK(std::memcmp(job.at(0, half), job.at(0, 1), bytes) == 0);
    CHECK(*job.at(1, 3 + bytes) == beyond);
    CHECK(job.word(2, 0) == htobe32(0x01020304));
  }
}

TEST_CASE("a 4-byte atomic follows a write, leads a read, and leaves its neighbour alone") {
  for (const Setup& setup : setups) {
    Job job(setup);
    constexpr std::uint32_t adds = 20;  // More than a link lets go unanswered.
    job.place(write, 1, 8, {{0x80000008, htobe32(0xfffffffe), htobe32(7), 0}});
    for (std::uint32_t i = 0; i < adds; ++i) {
      job.place(masked_add_4, 1, 8, {{1, 0, 0, 0}, job.data(64 + 4 * i, 4)});
    }
    job.place(read, 1, 8, {job.data(0, 8)});
    job.run_cleanly();
    for (std::uint32_t i = 0; i < adds; ++i) CHECK(be32toh(job.word(0, 64 + 4 * i)) == i - 2);
    CHECK(job.word(0, 0) == adds - 2);
    CHECK(job.word(0, 4) == 7);
  }
}

TEST_CASE(
    "the first bad WQE is reported and completes with its syndrome, and the rest are flushed") {
  const auto check = [](const Setup& setup, Syndrome syndrome, const char* text, auto place_bad) {
    Job job(setup);
    job.place(write, 2, 0, {job.data(0, 8)});
    place_bad(job);
    job.place(write, 2, 0, {job.data(0, 8)});
    job.place(nop, 0, 0, {});
    CHECK(job.run() == std::vector{Syndrome::none, syndrome, Syndrome::flushed, Syndrome::flushed});
    CHECK(job.reports() == Contains("WQE 1 of QP 0x100 failed"));
    CHECK(job.reports() == Contains(text));
    CHECK(std::ranges::count(job.reported, '\n') == 1);
  };
  const auto add_at = [](std::uint32_t offset) {
    return [=](Job& job) { job.place(fetch_add, 1, offset, {{0, 1, 0, 0}, job.data(8, 8)}); };
  };
  check({}, Syndrome::remote_invalid_request, "misaligned", add_at(4));
  check({}, Syndrome::remote_access, "does not cover 8 bytes", add_at(region_bytes));
  check({}, Syndrome::remote_access, "revoked", [&](Job& job) {
    job.keys[1].reset();
    add_at(0)(job);
  });
  check({}, Syndrome::local_protection, "local key",
        [](Job& job) { job.place(read, 1, 0, {job.data(region_bytes - 4, 8)}); });
  for (const Setup& setup : setups) {
    check(setup, Syndrome::remote_access, "PE 1", [](Job& job) {
      job.keys[1].reset();
      job.place(write, 1, 0, {job.data(0, 8)});
    });
  }
}

TEST_CASE("a PE's address does not grow with the job") {
  const Job job;
  const auto alone = open_nic({usable_path()}, [](const std::string& cause) { FAIL_CHECK(cause); });
  CHECK(alone->address().size() == job.nics[0]->address().size());
}

TEST_CASE("a peer that vanishes is named although nothing was sent to it") {
  Job job;
  job.keys[2].reset();
  job.nics[2].reset();
  job.nics[0]->watch_peers(true);
  await([&] { return job.reports() != ""; });
  CHECK(job.reports() == Contains("PE 2 does not answer"));
  job.place(write, 2, 0, {job.data(0, 8)});
  CHECK(job.run() == std::vector{Syndrome::retries_exceeded});
}

}  // namespace
}  // namespace belfry::hal::verbs
