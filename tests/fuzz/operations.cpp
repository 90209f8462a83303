// Any sequence of operations, through Belfry's builder and posting code and then the model, leaves
// memory as plain loads and stores would. One that is wrong fails with its syndrome and changes
// nothing.
#include <fmt/core.h>

#include <cstring>
#include <deque>
#include <optional>

#include <belfry/detail/queue/post.hpp>

#include "hal/nic/soft/decoder.hpp"
#include "src/runtime/queues/atomic_result.hpp"
#include "src/runtime/queues/send_queues.hpp"
#include "tests/fuzz/model.hpp"

namespace belfry::fuzz {
namespace {

using namespace detail;
using hal::Syndrome;

constexpr std::uint32_t region_bytes = 512;
constexpr int pes = 3;

/// Bytes of one PE's region that an operation in flight may yet touch.
struct Use {
  int pe;
  std::uint32_t offset;
  std::uint32_t bytes;
  bool changes;
  bool is_remote_write = false;
};

/// What is wrong with an operation, on purpose.
enum class Flaw : std::uint8_t { none, rkey, remote_bounds, lkey, local_bounds, misaligned };

class Run final : hal::ErrorHandler {
 public:
  Run(Choices& choices, const sim::Options& options, const hal::QueueRequest& request)
      : choices_(&choices),
        options_(options),
        connection_(options, request, pes),
        queues_({}, {connection_.pair()}, options.first_count, /*count_doorbells=*/true),
        peers_(request.type == hal::QueueType::rc ? 1 : pes - 1) {
    for (int pe = 0; pe < pes; ++pe) {
      regions_.emplace_back(connection_.nic(pe), 0x7f0000001000 * (pe + 1), region_bytes,
                            pe == 0 ? hal::Access::local() : hal::Access::all());
    }
    hal::current_task().audit_hooks = connection_.nic(0).traits().audit_hooks;
  }

  void run(sim::ManualScheduler& scheduler) {
    try {
      while (choices_->any_left()) {
        take_one();
        for (auto steps = choices_->below(4); steps > 0; --steps) scheduler.step();
      }
      settle();
      require(connection_.reports().empty(), "nothing is reported: " + connection_.reports());
    } catch (const hal::JobFailed&) {
      require(expected_ != Syndrome::none && found_ == expected_,
              fmt::format("the syndrome is {}: {}", hal::name(expected_), connection_.reports()));
      require(connection_.reports().find(hal::name(expected_)) != std::string::npos,
              "the model gives its reason");
    }
    while (scheduler.step()) {
    }
    compare();
    for (GuardedRegion& region : regions_) require(region.guards_hold(), "the guards hold");
  }

 private:
  void raise(const hal::DeviceError& fault) override {
    found_ = static_cast<Syndrome>(fault.details[2]);
    words_.job_failed = 1;
  }

  [[nodiscard]] const SendQueue& queue() const { return *queues_.data(); }

  void compare() {
    for (GuardedRegion& region : regions_)
      require(region.is_as_expected(), "memory equals the reference");
  }

  void settle() {
    drain(queue(), errors_);
    in_flight_.clear();
    compare();
  }

  void take_one() {
    peer_ = 1 + static_cast<int>(choices_->below(peers_));
    const std::vector<mlx5::Segment> segments = connection_.address_vector(peer_);
    std::ranges::copy(segments, vector_.segments);
    vector_segments_ = static_cast<std::uint32_t>(segments.size());
    const auto rare = choices_->any<std::uint8_t>();
    flaw_ = rare > 250 ? static_cast<Flaw>(rare - 250) : Flaw::none;
    switch (choices_->below(9)) {
      case 0: transfer(detail::Direction::put); break;
      case 1: transfer(detail::Direction::get); break;
      case 2: write_value(); break;
      case 3: write_inline(); break;
      case 4: atomic<std::uint32_t>(); break;
      case 5: atomic<std::uint64_t>(); break;
      case 6: fence(); break;
      case 7: dump(); break;
      default: settle();
    }
  }

  /// Waits if the NIC may reorder this use with one in flight, so that there is one right result.
  Use reserve(int pe, std::uint32_t bytes, bool changes, std::uint32_t alignment = 1) {
    const std::uint32_t offset = choices_->below(region_bytes - bytes + 1) / alignment * alignment;
    const auto races = [&](const Use& earlier) {
      return earlier.pe == pe && (earlier.changes || changes) &&
             offset < earlier.offset + earlier.bytes && earlier.offset < offset + bytes &&
             (!earlier.is_remote_write || options_.writes_may_overtake());
    };
    const bool reorders = options_.seed || !options_.faults.empty();
    if (reorders && std::ranges::any_of(in_flight_, races)) settle();
    return {pe, offset, bytes, changes};
  }

  std::byte* expected(const Use& use) { return regions_[use.pe].expected.data() + use.offset; }

  NicAddress name(const Use& use) {
    const GuardedRegion& region = regions_[use.pe];
    const bool local = use.pe == 0;
    std::uint64_t address = region.address + use.offset;
    if (flaw_ == (local ? Flaw::local_bounds : Flaw::remote_bounds)) {
      address = choices_->flag() ? region.address - 8
                                 : region.address + hal::round_up(region_bytes - use.bytes + 1, 8);
    }
    return {address, mlx5::Be32(region.key ^ (flaw_ == (local ? Flaw::lkey : Flaw::rkey) ? 1 : 0))};
  }

  [[nodiscard]] Syndrome syndrome_of(std::uint32_t bytes, bool has_local) const {
    if (bytes > options_.max_message) return Syndrome::local_length;
    if (flaw_ == Flaw::rkey || flaw_ == Flaw::remote_bounds) return Syndrome::remote_access;
    const bool local_flaw = flaw_ == Flaw::lkey || flaw_ == Flaw::local_bounds;
    return has_local && local_flaw ? Syndrome::local_protection : Syndrome::none;
  }

  /// Returns only if the WQE is meant to succeed.
  template <class Body>
  void send(NicAddress remote, const Body& body, Syndrome syndrome,
            std::initializer_list<Use> uses) {
    ++wqes_;
    for (const sim::Fault& fault : options_.faults) {
      if (fault.kind == sim::Fault::Kind::error && fault.wqe == wqes_)
        syndrome = static_cast<Syndrome>(fault.syndrome);
    }
    // Whether a later WQE ends what is in flight before it is not promised either way.
    if (syndrome != Syndrome::none) settle();
    expected_ = syndrome;
    post(queue(), {remote, &vector_, vector_segments_}, body, errors_);
    in_flight_.insert(in_flight_.end(), uses);
    if (syndrome == Syndrome::none) return;
    drain(queue(), errors_);
    require(false, fmt::format("the WQE fails with {}", hal::name(syndrome)));
  }

  Use reserve_written(std::uint32_t bytes) {
    Use use = reserve(peer_, bytes, true);
    use.is_remote_write = true;
    return use;
  }

  void transfer(detail::Direction direction) {
    const bool writes = direction == detail::Direction::put;
    const std::uint32_t bytes = 1 + choices_->below(256);
    const Use there = writes ? reserve_written(bytes) : reserve(peer_, bytes, false);
    const Use here = reserve(0, bytes, !writes);
    const TransferBody body{direction, name(here), bytes};
    send(name(there), body, syndrome_of(bytes, true), {here, there});
    std::memcpy(expected(writes ? there : here), expected(writes ? here : there), bytes);
  }

  void write_value() {
    const ValueBody body{choices_->any<std::uint64_t>(), 1 + choices_->below(8)};
    const Use there = reserve_written(body.bytes);
    send(name(there), body, syndrome_of(body.bytes, false), {there});
    std::memcpy(expected(there), &body.value, body.bytes);
  }

  void write_inline() {
    const std::uint32_t bytes = 1 + choices_->below(InlineBody::capacity(vector_segments_));
    // It is exactly as long as the message, so that reading past it is reported.
    std::vector<std::byte> source(bytes);
    for (std::uint32_t i = 0; i < bytes; ++i) source[i] = static_cast<std::byte>(31 * wqes_ + i);
    const Use there = reserve_written(bytes);
    send(name(there), InlineBody(source.data(), bytes), syndrome_of(bytes, false), {there});
    std::ranges::copy(source, expected(there));
  }

  template <class Word>
  void atomic() {
    const auto op = static_cast<AtomicOp>(choices_->below(6));
    const Use there = reserve(peer_, sizeof(Word), true, sizeof(Word));
    const Use reply = reserve(0, sizeof(Word), true);
    Word old = 0;
    std::memcpy(&old, expected(there), sizeof old);
    const auto value = choices_->any<Word>();
    const Word compare =
        choices_->flag() ? old : old ^ Word { 1 } << choices_->below(8 * sizeof old);
    NicAddress word = name(there);
    Syndrome syndrome = syndrome_of(sizeof(Word), true);
    if (flaw_ == Flaw::misaligned) {
      word.address = regions_[peer_].address + sizeof(Word) / 2;
      syndrome = Syndrome::remote_invalid_request;
    }
    send(word, AtomicBody<Word>(op, value, compare, name(reply)), syndrome, {there, reply});
    const Word result = result_of(op, old, value, compare);
    std::memcpy(expected(there), &result, sizeof result);
    std::memcpy(expected(reply), &old, sizeof old);
    if (sizeof(Word) == 4 || options_.big_endian_replies) {
      std::reverse(expected(reply), expected(reply) + sizeof old);
    }
  }

  /// Nothing later may pass it, so nothing in flight can race any more.
  void fence() {
    drain(queue(), errors_);
    in_flight_.clear();
  }

  void dump() {
    const bool flawed = flaw_ == Flaw::lkey || flaw_ == Flaw::local_bounds;
    send({}, DumpBody{name({0, 0, 1, false})}, flawed ? Syndrome::local_protection : Syndrome::none,
         {});
  }

  Choices* choices_;
  sim::Options options_;
  sim::Connection connection_;
  std::deque<GuardedRegion> regions_;
  SendQueues queues_;
  std::size_t peers_;
  hal::ErrorWords words_{};
  hal::ErrorChannel errors_{&words_, nullptr, this};

  std::vector<Use> in_flight_;
  std::uint32_t wqes_ = 0;
  Syndrome expected_ = Syndrome::none;
  Syndrome found_ = Syndrome::none;

  // Of the operation in hand.
  int peer_ = 1;
  mlx5::AddressVector vector_{};
  std::uint32_t vector_segments_ = 0;
  Flaw flaw_ = Flaw::none;
};

}  // namespace
}  // namespace belfry::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace belfry;
  using Kind = sim::Fault::Kind;
  fuzz::Choices choices(data, size);
  sim::Options options = fuzz::choose_options(choices);
  if (choices.flag()) {
    const Kind kind = choices.one_of({Kind::delay, Kind::stall, Kind::error});
    options.faults.push_back({.kind = kind, .wqe = 1 + choices.below(32), .syndrome = 0x14});
  }
  sim::ManualScheduler scheduler;
  const sim::ManualScheduler::InUse in_use(scheduler);
  fuzz::Run(choices, options, fuzz::choose_queue(choices)).run(scheduler);
  return 0;
}
