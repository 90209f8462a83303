// The model with what whole jobs put around it: other processes, real GPUs, taps and faults.
#include <doctest/doctest.h>
#include <endian.h>

#include <chrono>
#include <cstring>
#include <deque>
#include <set>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/nic/barriers.hpp>

#include "sim/model/manual_scheduler.hpp"
#include "sim/trace/recorder.hpp"
#include "tests/sim/bench.hpp"

namespace belfry::test::surroundings_test {
namespace {

using Fault = sim::Fault;
using Reach = sim::Fabric::Reach;

struct Surroundings {
  sim::Options options{};
  /// Each NIC has a fabric of its own, as it has in a process of its own.
  bool apart = false;
  bool shared = false;
  hal::Processor gpu{};
  bool shares_atomics = false;
};

/// PE 0 sends to PE 1 over DC. Each has one page, at address 0.
class Pair {
 public:
  explicit Pair(const Surroundings& with) {
    std::shared_ptr<sim::Fabric> fabric;
    std::vector<std::byte> addresses;
    for (const int pe : {0, 1}) {
      if (with.apart || !fabric) {
        fabric =
            std::make_shared<sim::Fabric>(2, with.apart ? Reach::one_host : Reach::one_process);
      }
      sim::Nic& nic = nics.emplace_back(
          fabric, pe, with.options, [this](const std::string& cause) { reports += cause; },
          std::make_unique<sim::trace::Recorder>(pe, [this](const sim::trace::Record& record) {
            if (record.kind == sim::trace::Kind::packet) payloads.emplace_back(record.text());
          }));
      const hal::Mapping& page = pages_.emplace_back(hal::Mapping::create(4096, with.shared));
      keys_.push_back(nic.register_memory({.bytes = {page.data(), page.size()},
                                           .access = hal::Access::all(),
                                           .owner = with.gpu,
                                           .shares_atomics = with.shares_atomics,
                                           .shared = page.name()}));
      for (const std::byte byte : nic.address()) addresses.push_back(byte);
    }
    for (sim::Nic& nic : nics) nic.set_peers(addresses);
    queues_ = nics[0].create_queues({.type = hal::QueueType::dci, .depth = 8, .poster = with.gpu});
  }

  std::uint64_t& word(int pe) { return *reinterpret_cast<std::uint64_t*>(pages_.at(pe).data()); }

  /// On the first word of each page. An atomic adds 1. Gives the syndrome.
  int run(Op op, bool trapped = true) {
    const hal::QueuePair pair = queues_->pair(0);
    Words body;
    const hal::mlx5::Segment vector = nics[0].address_vector(1).segments[0];
    for (const std::uint32_t part : vector.words) body.push_back(be32toh(part));
    body = body + remote(0, keys_[1]->rkey()) +
           (op == Op::fetch_add ? Words{0, 1, 0, 0} : Words{}) + data(8, keys_[0]->lkey(), 0);
    const auto segments = static_cast<std::uint32_t>(1 + body.size() / 4);
    const Words wqe =
        Words{static_cast<std::uint32_t>(op) | wqebb_ << 8, pair.qpn << 8 | segments, 8, 0} + body;
    for (std::size_t i = 0; i < wqe.size(); ++i) {
      pair.ring[4 * wqebb_ + i / 4].words[i % 4] = htobe32(wqe[i]);
    }
    wqebb_ += (segments + 3) / 4;
    *pair.dbrec = htobe32(wqebb_);
    *pair.doorbell = htobe64(std::uint64_t{wqebb_} << 40 | pair.qpn << 8);
    if (trapped) pair.trap->rung();
    const hal::mlx5::Cqe& cqe = pair.completions[completions_++];
    for (int steps = 0; cqe.tail >> 28 == 15; ++steps) {
      REQUIRE(steps < 1000);
      scheduler_.step();
    }
    return cqe.syndrome;
  }

  void check_each_verb(bool trapped = true) {
    word(0) = 5;
    CHECK(run(Op::write, trapped) == 0);
    CHECK(run(Op::fetch_add, trapped) == 0);
    CHECK(word(0) == 5);
    CHECK(run(Op::read, trapped) == 0);
    CHECK(word(0) == 6);
    CHECK(word(1) == 6);
  }

 private:
  sim::ManualScheduler scheduler_;
  sim::ManualScheduler::InUse in_use_{scheduler_};

 public:
  std::string reports;
  std::vector<std::string> payloads;
  std::deque<sim::Nic> nics;

 private:
  std::deque<hal::Mapping> pages_;
  std::vector<std::unique_ptr<hal::Registration>> keys_;
  std::unique_ptr<hal::QueueSet> queues_;
  std::uint32_t wqebb_ = 0;
  std::uint32_t completions_ = 0;
};

TEST_CASE("a tap sees the bytes that each packet moved") {
  Pair pair({});
  pair.check_each_verb();
  const auto bytes = [](char first) { return first + std::string(7, '\0'); };
  CHECK(pair.payloads == std::vector{bytes(5), bytes(5), bytes(6)});
}

TEST_CASE("another process's memory is mapped if it is shared, and gets packets if not") {
  for (const bool shared : {true, false}) {
    Pair pair({.apart = true, .shared = shared});
    pair.check_each_verb();
    CHECK(pair.nics[0].marks().packets == (shared ? 0 : 3));
  }
}

TEST_CASE("a real GPU's doorbell is polled, and its memory is reached through its runtime") {
  static int copies;
  static int updates;
  hal::GpuCalls calls{};
  calls.pin = [](int, void* memory, std::size_t) { return memory; };
  calls.unpin = [](void*) noexcept {};
  calls.copy = [](int, void* to, const void* from, std::size_t bytes) {
    ++copies;
    std::memcpy(to, from, bytes);
  };
  calls.update = [](int, void* word, const hal::AtomicUpdate& update) {
    ++updates;
    auto& value = *static_cast<std::uint64_t*>(word);
    return std::exchange(value, update.applied_to(value));
  };
  for (const bool shares_atomics : {false, true}) {
    copies = updates = 0;
    Pair({.gpu = {&calls}, .shares_atomics = shares_atomics}).check_each_verb(/*trapped=*/false);
    CHECK(copies > 0);
    CHECK(updates == (shares_atomics ? 1 : 0));
  }
}

TEST_CASE("a fault that cannot be is refused, and one that never strikes is named") {
  const auto refused = [](const Fault& fault, const char* reason) {
    CHECK_THROWS_WITH_AS(Pair({.options = {.faults = {fault}}}), doctest::Contains(reason), Error);
  };
  refused({.kind = Fault::Kind::stall, .pe = 2}, "the fault stall is for PE 2");
  refused({.wqe = 0}, "counted from 1");
  refused({.time = std::chrono::hours{2}}, "from 1 ns to 1 hour");
  refused({.kind = Fault::Kind::error, .syndrome = 0x77}, "syndrome 0x77");

  Pair pair({.options = {.faults = {{.kind = Fault::Kind::link_down, .wqe = 2}, {.wqe = 9}}}});
  CHECK(pair.run(Op::write) == 0);
  REQUIRE(pair.nics[0].unstruck_faults().size() == 1);
  CHECK(pair.nics[0].unstruck_faults()[0] == Mentioning{"link-down did not strike"});
}

TEST_CASE("each syndrome has a name of its own") {
  std::set<std::string_view> names;
  for (int code = 0; code < 256; ++code) names.insert(hal::name(static_cast<hal::Syndrome>(code)));
  CHECK(names.size() == 15);  // Success, thirteen errors and the unknown.
}

TEST_CASE("a responder's refusal has the syndrome that a card gives, and a reason") {
  using enum sim::Refusal;
  const std::tuple<sim::Refusal, int, std::string> cases[] = {
      {link_down, 0x15, "link is down"},        {key_revoked, 0x13, "revoked"},
      {wrong_psn, 0x15, "sequence number"},     {wrong_domain, 0x13, "protection domain"},
      {receive_too_short, 0x12, "longer than"}, {receive_unusable, 0x14, "bad key"},
      {receiver_not_ready, 0x16, "no receive"}};
  for (const auto& [refusal, syndrome, reason] : cases) {
    const hal::Defect defect = sim::defect_of({}, refusal, "PE 1");
    CHECK(static_cast<int>(defect.syndrome) == syndrome);
    CHECK(defect.reason == Mentioning{reason});
  }
}

TEST_CASE("the simulator refuses more PEs, queue pairs or keys than it has") {
  CHECK_THROWS_WITH_AS(sim::Fabric(1 << 14, Reach::one_process), doctest::Contains("PEs"), Error);
  Pair pair({});
  CHECK_THROWS_WITH_AS(pair.nics[0].create_queues({.count = 1 << 20, .depth = 2}),
                       doctest::Contains("--transport dc"), Error);
  std::vector<std::unique_ptr<hal::Registration>> keys(sim::PortState::max_keys - 1);
  for (auto& key : keys) key = pair.nics[0].register_memory({.bytes = {}, .access = {}});
  CHECK_THROWS_WITH_AS(pair.nics[0].register_memory({.bytes = {}, .access = {}}),
                       doctest::Contains("fewer buffers"), Error);
}

TEST_CASE("a frame for a port that has gone comes back unheard") {
  struct Roll final : sim::Directory {
    bool peer_alive = true;
    [[nodiscard]] hal::SharedName look_up(sim::Lid /*lid*/) const override { return {}; }
    [[nodiscard]] bool is_alive(sim::Lid lid) const override { return lid == 1 || peer_alive; }
  } roll;
  sim::Fabric fabric(roll);
  sim::Port& port = fabric.create(1);
  CHECK(fabric.find(2) == nullptr);
  sim::Frame& frame = *sim::Fabric::take_frame(port);
  frame.holder = 2;
  fabric.return_lost_frames(port);
  CHECK(frame.holder == 2);
  roll.peer_alive = false;
  fabric.return_lost_frames(port);
  CHECK(frame.holder == sim::Frame::answered);
  CHECK(frame.response.refusal == sim::Refusal::no_such_port);
}

TEST_CASE("the audit holds host threads to the same order as lanes") {
  Bench bench({.options = {.audit = true}});
  const auto become_another_thread = [] { hal::current_task().id = 0; };
  const auto post = [&](Op op) {
    const Words wqe = bench.wqe(op, remote(remote_address, rkey) + data(8, lkey, local_address));
    for (int i = 0; i < 3; ++i) hal::write_segment(bench.pair.ring + i, {});
    bench.place(wqe);
    hal::publish_to_nic(hal::Scope::system);
    hal::write_dbrec(bench.pair, hal::mlx5::Be32(1));
    hal::publish_to_nic(hal::Scope::system);
    hal::write_doorbell(bench.pair, hal::mlx5::Be64(1ULL << 40 | bench.pair.qpn << 8));
  };
  SUBCASE("a payload that another has not published") {
    hal::will_write(bench.local.data(), 8, hal::QueueWord::payload);
    become_another_thread();
    post(Op::write);
    CHECK(bench.reports() == Mentioning{"the payload of WQEBB 0 is stale"});
  }
  SUBCASE("a reply that is read without its CQE") {
    post(Op::read);
    CHECK(bench.reports().empty());
    hal::will_read(bench.local.data(), 8);
    CHECK(bench.reports() == Mentioning{"without having acquired its completion"});
  }
  SUBCASE("a record that two write") {
    hal::write_dbrec(bench.pair, hal::mlx5::Be32(0));
    become_another_thread();
    hal::write_dbrec(bench.pair, hal::mlx5::Be32(0));
    CHECK(bench.reports() == Mentioning{"wrote a doorbell record with nothing to order it"});
  }
}

}  // namespace
}  // namespace belfry::test::surroundings_test
