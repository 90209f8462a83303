#include "src/runtime/queues/self_test.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include <belfry/detail/flush.hpp>
#include <belfry/detail/queue/post.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/nic/soft/decoder.hpp"
#include "src/bootstrap/gather.hpp"
#include "src/runtime/memory/nic_addresses.hpp"
#include "src/runtime/queues/atomic_result.hpp"
#include "src/runtime/queues/self_test_finding.hpp"
#include "src/runtime/queues/send_queues.hpp"

namespace belfry {
namespace {

using detail::AtomicOp;
using hal::Syndrome;

/// Each PE's registered memory. The previous PE accesses `target`; only the owner uses the rest.
struct Page {
  using Bytes = std::array<std::byte, 256>;
  Bytes target;
  Bytes source;
  Bytes fetched;
  std::uint64_t reply;
};

using Finding = TrialFinding;  // A failure is thrown as a Finding.
using Outcome = detail::TrialOutcome;
using Step = detail::TrialStep;

/// What a PE tells its neighbours.
struct SelfTestAddresses {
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
        memory_(hal::Mapping::create(hal::page_bytes(), /*shared=*/false)),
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
    const std::vector<SelfTestAddresses> addresses =
        gather(bootstrap, SelfTestAddresses{registration_->rkey(), pairs_->pair(0).qpn,
                                            pairs_->pair(dc ? 0 : 1).qpn});
    if (dc) {
      vector_ = nic.address_vector(next);
    } else {
      pairs_->connect(0, next, addresses[next].receiver);
      pairs_->connect(1, previous, addresses[previous].sender);
    }
    to_ = {{nic_addresses::self_test + offsetof(Page, target), hal::Mkey(addresses[next].key)},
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
    return {nic_addresses::self_test + offset, hal::Mkey(registration_->lkey())};
  }

  [[noreturn]] void fail(Outcome outcome, Syndrome syndrome = Syndrome::none) {
    current_.outcome = outcome;
    current_.syndrome = syndrome;
    throw Finding(current_);
  }

  /// One WQE is in flight at a time, so posting never waits and needs no error channel.
  template <class Body>
  void execute(const Body& body) {
    const detail::SendQueue& queue = *queues_.data();
    const detail::Position end = detail::post(queue, to_, body, hal::ErrorChannel{});
    const std::uint32_t ticket = end.ticket() - 1;
    const auto deadline = hal::scheduler().now() + limit_;
    for (std::uint32_t attempt = 0;; ++attempt) {
      const bool late = hal::scheduler().now() > deadline;
      const hal::CqeKind kind = detail::read_cqe(queue.pair, ticket);
      if (kind == hal::CqeKind::success) break;
      if (kind != hal::CqeKind::never_written) {
        fail(Outcome::error, static_cast<Syndrome>(detail::cqe_of(queue.pair, ticket).syndrome));
      }
      if (late) fail(Outcome::timed_out);
      hal::scheduler().pause(attempt);
    }
    detail::await(queue, end, hal::ErrorChannel{});
  }

  /// Reads back all of the target, to catch a stray write to a neighbouring byte too.
  void verify() {
    const Finding cause = current_;
    current_.step = Step::read;
    page_->fetched = {};
    execute(detail::TransferBody{detail::Direction::get, local(offsetof(Page, fetched)),
                                 sizeof page_->fetched});
    current_ = cause;
    if (page_->fetched != expected_) fail(Outcome::wrong_data);
  }

  void try_transfers() {
    current_ = {.step = Step::write};
    for (std::size_t i = 0; i < expected_.size(); ++i) expected_.at(i) = std::byte(i * 37 + 201);
    page_->source = expected_;
    execute(detail::TransferBody{detail::Direction::put, local(offsetof(Page, source)),
                                 sizeof page_->source});
    verify();

    current_ = {.step = Step::inline_write};
    const std::uint32_t longest = detail::InlineBody::capacity(to_.vector_segments);
    std::reverse(expected_.begin(), expected_.begin() + longest);
    execute(detail::InlineBody(expected_.data(), longest));
    verify();

    current_ = {.step = Step::dump};
    if (traits_.needs_flush) execute(detail::DumpBody{local(offsetof(Page, source))});
  }

  /// A compare-swap is tried twice: it first misses and then matches. The operands are chosen so
  /// that an add carries.
  template <class Word>
  void try_atomic(AtomicOp op) {
    for (const Word miss : {Word{1}, Word{0}}) {
      auto old = static_cast<Word>(0xf1e2d3c4b5a69788);
      const auto value = static_cast<Word>(0x3c5a96f0e1d2c3b4);
      current_ = {.step = Step::inline_write};
      execute(detail::ValueBody{old, sizeof old});

      current_ = {.step = Step::atomic, .op = op, .width = sizeof(Word)};
      page_->reply = 0;
      detail::AtomicBody<Word> body(op, value, old + miss, local(offsetof(Page, reply)));
      // Signals are strongly ordered, so try that flag too.
      if (op == AtomicOp::swap) body.order_strongly();
      execute(body);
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
  hal::AddressVector vector_{};
  detail::Destination to_{};
  Page::Bytes expected_{};
  Finding current_;
};

}  // namespace

void self_test(hal::Nic& nic, Bootstrap& bootstrap, Transport transport,
               std::chrono::milliseconds limit) {
  Trial trial(nic, bootstrap, transport == Transport::dc, limit);
  require_all_passed(bootstrap, trial.run());
}

}  // namespace belfry
