#include "tests/sim/bench.hpp"

#include <endian.h>

#include <chrono>
#include <random>
#include <span>

#include <belfry/hal/base/task.hpp>
#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/scheduler.hpp"

namespace belfry::test {
namespace {

std::vector<std::uint8_t> noise(std::size_t bytes, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<std::uint8_t> memory(bytes);
  for (std::uint8_t& byte : memory) byte = static_cast<std::uint8_t>(random() >> 8);
  return memory;
}

std::shared_ptr<sim::Fabric> fabric_for(const Setup& setup) {
  using enum sim::Fabric::Reach;
  return std::make_shared<sim::Fabric>(2, setup.apart ? one_host : one_process);
}

}  // namespace

Words operator+(Words front, const Words& back) {
  for (const std::uint32_t word : back) front.push_back(word);
  return front;
}

Words remote(std::uint32_t address, std::uint32_t key) { return {0, address, key, 0}; }

Words data(std::uint32_t bytes, std::uint32_t key, std::uint32_t address) {
  return {bytes, key, 0, address};
}

Bench::Bench(const Setup& setup)
    : fabric(fabric_for(setup)),
      local(noise(setup.bytes, 1)),
      target(noise(setup.bytes, 2)),
      sender(fabric, 1, setup.options, [this](const std::string& cause) { note(cause); }),
      receiver(setup.apart ? fabric_for(setup) : fabric, 0, setup.options,
               [this](const std::string& cause) { note(cause); }),
      next_wqebb(setup.options.first_count),
      next_completion(setup.options.first_count) {
  local_registration = sender.register_memory({.bytes = std::as_writable_bytes(std::span(local)),
                                               .address = local_address,
                                               .access = setup.local_access,
                                               .owner = setup.gpu,
                                               .observed = true});
  first_registration = receiver.register_memory({.bytes = {}, .access = {}});
  target_registration =
      receiver.register_memory({.bytes = std::as_writable_bytes(std::span(target)),
                                .address = remote_address,
                                .access = setup.remote_access,
                                .owner = setup.gpu});

  hal::QueueRequest request{.count = 2,
                            .depth = setup.depth,
                            .poster = setup.gpu,
                            .ignore_overrun = setup.ignore_overrun};
  sender_queues = sender.create_queues(request);
  receiver_queues = receiver.create_queues(request);
  std::vector<std::byte> addresses = receiver.address();
  for (const std::byte byte : sender.address()) addresses.push_back(byte);
  sender.set_peers(addresses);
  receiver.set_peers(addresses);
  request.type = hal::QueueType::dci;
  initiators = sender.create_queues(request);

  if (setup.connected) {
    sender_queues->connect(0, 0, receiver_queues->pair(0).qpn);
    receiver_queues->connect(0, 1, sender_queues->pair(0).qpn);
  }
  pair = (setup.type == hal::QueueType::rc ? sender_queues : initiators)->pair(0);
  hal::current_task().audit_hooks = sender.traits().audit_hooks;
}

Bench::~Bench() {
  hal::current_task().audit_hooks = nullptr;
  sender.stop();
  receiver.stop();
}

Words Bench::wqe(Op op, const Words& body, Signalled signalled) const {
  const auto segments = static_cast<std::uint32_t>(1 + body.size() / 4);
  const std::uint32_t index = next_wqebb & 0xffff;
  return Words{static_cast<std::uint32_t>(op) | index << 8, pair.qpn << 8 | segments,
               signalled == Signalled::yes ? 8U : 0U, 0} +
         body;
}

void Bench::place(const Words& wqe) {
  for (std::size_t i = 0; i < wqe.size(); ++i) {
    pair.ring[(next_wqebb * 4 + i / 4) % (pair.depth * 4)].words[i % 4] = htobe32(wqe[i]);
  }
  next_wqebb += (wqe.size() + 15) / 16;
}

void Bench::set_dbrec(std::uint64_t wqebbs) const {
  __atomic_store_n(pair.dbrec, htobe32(wqebbs & 0xffff), __ATOMIC_RELEASE);
}

void Bench::ring_with(std::uint32_t first_word, std::uint32_t second_word) const {
  __atomic_store_n(pair.doorbell, htobe64(std::uint64_t{first_word} << 32 | second_word),
                   __ATOMIC_RELEASE);
  pair.trap->rung();
}

void Bench::ring() const {
  set_dbrec(next_wqebb);
  ring_with(static_cast<std::uint32_t>(next_wqebb & 0xffff) << 8, pair.qpn << 8);
}

void Bench::post(const Words& wqe) {
  place(wqe);
  ring();
}

Completion Bench::run(const Words& wqe) {
  post(wqe);
  return await();
}

std::optional<Completion> Bench::poll() {
  const auto* entry =
      reinterpret_cast<const std::uint32_t*>(pair.completions + next_completion % pair.depth);
  const auto word_at = [entry](std::size_t offset) {
    return be32toh(__atomic_load_n(entry + offset / 4, __ATOMIC_ACQUIRE));
  };
  const std::uint32_t tail = word_at(60);
  const std::uint32_t kind = tail >> 4 & 15;
  if (kind == 15 || (tail & 1) != next_completion / pair.depth % 2) return std::nullopt;
  ++next_completion;
  return Completion{.bytes = word_at(44),
                    .syndrome = static_cast<hal::Syndrome>(word_at(52) & 0xff),
                    .opcode = static_cast<std::uint8_t>(word_at(56) >> 24),
                    .qpn = word_at(56) & 0xffffff,
                    .index = static_cast<std::uint16_t>(tail >> 16),
                    .kind = static_cast<int>(kind),
                    .owner = static_cast<int>(tail & 1)};
}

Completion Bench::await() {
  const auto deadline = hal::scheduler().now() + std::chrono::seconds(60);
  for (std::uint32_t attempt = 0;; ++attempt) {
    if (const std::optional<Completion> completion = poll()) {
      // The NIC reports an error just after it has written the CQE.
      while (completion->kind != 0 && reports().empty() && hal::scheduler().now() < deadline) {
        hal::scheduler().pause(attempt++);
      }
      return *completion;
    }
    if (hal::scheduler().now() > deadline) FAIL("no completion came: ", reports());
    hal::scheduler().pause(attempt);
  }
}

void Bench::note(const std::string& cause) {
  const hal::executor::NoPreemption holding_a_lock;
  const std::scoped_lock lock(mutex_);
  reports_ += cause + '\n';
}

std::string Bench::reports() {
  const std::scoped_lock lock(mutex_);
  return reports_;
}

bool Bench::untouched() const {
  return local == noise(local.size(), 1) && target == noise(target.size(), 2);
}

}  // namespace belfry::test
