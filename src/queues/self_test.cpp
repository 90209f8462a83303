#include "src/queues/self_test.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <string>

#include <belfry/detail/flush.hpp>
#include <belfry/detail/queue/publish.hpp>
#include <belfry/hal/error.hpp>

#include "hal/scheduler.hpp"
#include "hal/soft_nic/decoder.hpp"
#include "src/launch/gather.hpp"
#include "src/memory/nic_addresses.hpp"
#include "src/queues/atomic_result.hpp"
#include "src/queues/send_queues.hpp"

namespace belfry {
namespace {

using detail::AtomicOp;
using hal::Syndrome;
namespace mlx5 = hal::mlx5;

/// Each PE's registered memory. The PE before it uses `target`, and only it uses the rest.
struct Page {
  using Bytes = std::array<std::byte, 256>;
  Bytes target;
  Bytes source;
  Bytes fetched;
  std::uint64_t reply;
};

enum class Step : std::uint8_t { write, inline_write, read, dump, atomic };
enum class Outcome : std::uint8_t { passed, timed_out, error, wrong_reply, wrong_data };

/// PEs exchange it as bytes. It is thrown if it is a failure.
struct Finding {
  Outcome outcome = Outcome::passed;
  Syndrome syndrome = Syndrome::none;
  Step step = Step::write;
  AtomicOp op = AtomicOp::add;
  std::uint8_t width = 0;
};

/// What a PE tells its neighbours.
struct Card {
  std::uint32_t key;
  std::uint32_t sender;
  std::uint32_t receiver;
};

class Trial {
 public:
  /// Collective.
  Trial(hal::Nic& nic, Bootstrap& bootstrap, bool dc, std::chrono::milliseconds limit)
      : traits_(nic.traits()),
        limit_(limit),
        memory_(hal::Mapping::create(hal::page_bytes, /*shared=*/false)),
        page_(reinterpret_cast<Page*>(memory_.data())),
        registration_(nic.register_memory({.bytes = {memory_.data(), memory_.size()},
                                           .address = nic_addresses::self_test,
                                           .access = hal::Access::all()})),
        // The ring is short, so that it wraps.
        pairs_(nic.create_queues({.type = dc ? hal::QueueType::dci : hal::QueueType::rc,
                                  .count = dc ? 1U : 2U,
                                  .depth = 16,
                                  .watched = false})),
        queues_({}, {pairs_->pair(0)}, traits_.first_count, /*count_doorbells=*/false) {
    const auto [rank, size] = bootstrap.placement();
    const int next = (rank + 1) % size;
    const int previous = (rank + size - 1) % size;
    const std::vector<Card> cards = gather(
        bootstrap,
        Card{registration_->remote_key(), pairs_->pair(0).number, pairs_->pair(dc ? 0 : 1).number});
    if (dc) {
      vector_ = nic.address_vector(next);
    } else {
      pairs_->connect(0, next, cards[next].receiver);
      pairs_->connect(1, previous, cards[previous].sender);
    }
    to_ = {{nic_addresses::self_test + offsetof(Page, target), mlx5::Be32(cards[next].key)},
           &vector_,
           dc ? traits_.address_segments : 0};
    meet_all(bootstrap);
  }

  Finding run() {
    try {
      try_transfers();
      for (const AtomicOp op : {AtomicOp::add, AtomicOp::compare_swap, AtomicOp::swap,
                                AtomicOp::bit_and, AtomicOp::bit_or, AtomicOp::bit_xor}) {
        try_atomic<std::uint64_t>(op);
        try_atomic<std::uint32_t>(op);
      }
    } catch (const Finding& failure) {
      return failure;
    }
    return {};
  }

 private:
  [[nodiscard]] detail::NicAddress local(std::size_t offset) const {
    return {nic_addresses::self_test + offset, mlx5::Be32(registration_->local_key())};
  }

  [[noreturn]] void fail(Outcome outcome, Syndrome syndrome = Syndrome::none) {
    current_.outcome = outcome;
    current_.syndrome = syndrome;
    throw Finding(current_);
  }

  /// One WQE is in flight at a time, so posting never waits and needs no alarm.
  template <class Body>
  void execute(const Body& body) {
    const detail::SendQueue& queue = *queues_.data();
    const detail::Position end = detail::post(queue, to_, body, hal::Alarm{});
    const std::uint32_t ticket = end.ticket() - 1;
    const auto deadline = hal::scheduler().now() + limit_;
    for (std::uint32_t attempt = 0;; ++attempt) {
      const bool late = hal::scheduler().now() > deadline;
      const mlx5::CqeKind kind = detail::read_cqe(queue.pair, ticket);
      if (kind == mlx5::CqeKind::success) break;
      if (kind != mlx5::CqeKind::never_written) {
        fail(Outcome::error, static_cast<Syndrome>(detail::cqe_of(queue.pair, ticket).syndrome));
      }
      if (late) fail(Outcome::timed_out);
      hal::scheduler().pause(attempt);
    }
    detail::await(queue, end, hal::Alarm{});
  }

  /// Reads all of the target, so that a write to a neighbouring byte shows too.
  void verify() {
    const Finding cause = current_;
    current_.step = Step::read;
    page_->fetched = {};
    execute(detail::TransferBody{mlx5::Opcode::read, local(offsetof(Page, fetched)),
                                 sizeof page_->fetched});
    current_ = cause;
    if (page_->fetched != expected_) fail(Outcome::wrong_data);
  }

  void try_transfers() {
    current_ = {.step = Step::write};
    for (std::size_t i = 0; i < expected_.size(); ++i) expected_.at(i) = std::byte(i * 37 + 201);
    page_->source = expected_;
    execute(detail::TransferBody{mlx5::Opcode::write, local(offsetof(Page, source)),
                                 sizeof page_->source});
    verify();

    current_ = {.step = Step::inline_write};
    const std::uint32_t longest = detail::InlineBody::capacity(to_.vector_segments);
    std::reverse(expected_.begin(), expected_.begin() + longest);
    execute(detail::InlineBody(expected_.data(), longest));
    verify();

    current_ = {.step = Step::dump};
    if (traits_.needs_flush) {
      execute(
          detail::LocalBody{mlx5::Opcode::dump, mlx5::flag_fenced, local(offsetof(Page, source))});
    }
  }

  /// Twice: a compare-swap first misses and then matches. The operands make an add carry.
  template <class Word>
  void try_atomic(AtomicOp op) {
    for (const Word miss : {Word{1}, Word{0}}) {
      auto old = static_cast<Word>(0xf1e2d3c4b5a69788);
      const auto value = static_cast<Word>(0x3c5a96f0e1d2c3b4);
      current_ = {.step = Step::inline_write};
      execute(detail::ValueBody{old, sizeof old});

      current_ = {.step = Step::atomic, .op = op, .width = sizeof(Word)};
      page_->reply = 0;
      execute(detail::AtomicBody<Word>(op, value, old + miss, local(offsetof(Page, reply))));
      const auto reply = static_cast<Word>(page_->reply);
      const bool swapped = sizeof(Word) == 4 || traits_.big_endian_replies;
      if ((swapped ? hal::swap_bytes(reply) : reply) != old) fail(Outcome::wrong_reply);
      old = result_of<Word>(op, old, value, old + miss);
      std::memcpy(expected_.data(), &old, sizeof old);
      verify();
      if (op != AtomicOp::compare_swap) return;
    }
  }

  hal::NicTraits traits_;
  std::chrono::milliseconds limit_;
  hal::Mapping memory_;
  Page* page_;
  std::unique_ptr<hal::Registration> registration_;
  std::unique_ptr<hal::QueueSet> pairs_;
  SendQueues queues_;
  mlx5::AddressVector vector_{};
  detail::Destination to_{};
  Page::Bytes expected_{};
  Finding current_;
};

std::string operation_of(const Finding& finding) {
  constexpr std::array steps{"a write", "an inline write", "a read", "a flush"};
  constexpr std::array ops{"add", "and", "or", "xor", "swap", "compare-swap"};
  if (finding.step != Step::atomic) return steps.at(static_cast<std::size_t>(finding.step));
  return fmt::format("an atomic {} of {} bytes", ops.at(static_cast<std::size_t>(finding.op)),
                     finding.width);
}

std::string symptom_of(const Finding& finding) {
  switch (finding.outcome) {
    case Outcome::timed_out: return "never completed";
    case Outcome::error: return fmt::format("failed with {}", hal::name(finding.syndrome));
    case Outcome::wrong_reply: return "gave the wrong old value";
    default: return "left the wrong data";
  }
}

const char* remedy_for(const Finding& finding) {
  if (finding.syndrome == Syndrome::retries_exceeded) {
    return "Check that the hosts reach each other with ibv_rc_pingpong, and compare what `belfry "
           "info` shows on them; --device, --gid-index and --partition-key choose another path";
  }
  if (finding.step == Step::atomic) {
    return "Update the card's firmware, or use --nic verbs, which needs no masked atomics";
  }
  return "Look for the driver's messages in dmesg, and try --transport rc or --nic verbs";
}

}  // namespace

void self_test(hal::Nic& nic, Bootstrap& bootstrap, Transport transport,
               std::chrono::milliseconds limit) {
  Trial trial(nic, bootstrap, transport == Transport::dc, limit);
  const std::vector<Finding> all = gather(bootstrap, trial.run());
  // A queue that an error stops flushes its work, and so may its other end. That is no cause.
  const auto first = std::ranges::min_element(all, {}, [](const Finding& finding) {
    return std::pair(finding.outcome == Outcome::passed, finding.syndrome == Syndrome::flushed);
  });
  if (first->outcome == Outcome::passed) return;
  const auto pe = static_cast<std::size_t>(first - all.begin());
  throw Error(fmt::format("the NIC failed its self-test: from PE {} to PE {}, {} {}. {}", pe,
                          (pe + 1) % all.size(), operation_of(*first), symptom_of(*first),
                          remedy_for(*first)));
}

}  // namespace belfry
