// Whatever is in the ring, the record and the doorbell, the model neither crashes nor hangs, and
// touches only memory that is registered for that access.
#include <endian.h>

#include <cstring>
#include <deque>

#include <belfry/hal/nic/barriers.hpp>

#include "hal/nic/soft/decoder.hpp"
#include "tests/fuzz/model.hpp"

namespace belfry::fuzz {
namespace {

namespace mlx5 = hal::mlx5;
using Words = std::vector<std::uint32_t>;

constexpr std::uint32_t region_bytes = 301;
// The regions, in order.
enum : std::uint8_t { local, local_read_only, remote, remote_read_only };

class Poster {
 public:
  Poster(Choices& choices, const sim::Options& options, const hal::QueueRequest& request)
      : choices_(&choices),
        connection_(options, request),
        pair_(connection_.pair()),
        next_(static_cast<std::uint16_t>(options.first_count)) {
    regions_.emplace_back(connection_.nic(0), 0x1000, region_bytes, hal::Access::local());
    regions_.emplace_back(connection_.nic(0), 0x2000, region_bytes, hal::Access{});
    regions_.emplace_back(connection_.nic(1), 0x3000, region_bytes, hal::Access::all());
    // It ends where addresses do.
    regions_.emplace_back(connection_.nic(1), 0 - std::uint64_t{region_bytes}, region_bytes,
                          hal::Access{.remote_read = true});
    hal::current_task().audit_hooks = connection_.nic(0).traits().audit_hooks;
  }

  void run(sim::ManualScheduler& scheduler) {
    while (choices_->any_left()) {
      act();
      for (auto steps = choices_->below(4); steps > 0; --steps) scheduler.step();
    }
    connection_.nic(0).resume();
    while (scheduler.step()) {
    }
    for (GuardedRegion& region : regions_) require(region.guards_hold(), "the guards hold");
    for (GuardedRegion* region : {&regions_[local_read_only], &regions_[remote_read_only]}) {
      require(!region->is_registered() || region->is_as_expected(),
              "read-only memory is unchanged");
    }
    const sim::Marks marks = connection_.nic(0).marks();
    require(marks.errors == 0 || !connection_.reports().empty(), "every error has a reason");
    require(marks.errors <= 1, "only the first error is not a flush");
  }

 private:
  void act() {
    const std::uint32_t action = choices_->below(16);
    if (action < 9) {
      place(action < 8 ? likely_wqe() : Words(4 + 4 * choices_->below(20)), action > 5);
      if (action % 2 == 0) ring(next_, std::uint64_t{next_} << 40 | pair_.qpn << 8);
      return;
    }
    switch (action) {
      case 9: {
        const auto index = [&] {
          return static_cast<std::uint16_t>(next_ + choices_->any<std::int8_t>());
        };
        const std::uint16_t dbrec = index();
        ring(dbrec, std::uint64_t{index()} << 40 | pair_.qpn << 8);
        break;
      }
      case 10: {
        const auto dbrec = choices_->any<std::uint32_t>();
        ring(dbrec, choices_->any<std::uint64_t>());
        break;
      }
      case 11: {
        mlx5::Segment& segment =
            pair_.ring[choices_->below(pair_.depth * mlx5::segments_per_wqebb)];
        choices_->ConsumeData(&segment, sizeof segment);
        break;
      }
      case 12: *pair_.cq_dbrec = choices_->any<std::uint32_t>(); break;
      case 13: regions_[choices_->below(regions_.size())].deregister(); break;
      case 14: connection_.nic(0).stall(); break;
      default: connection_.nic(0).resume();
    }
  }

  /// Mostly the first of the two, and mostly in bounds.
  std::pair<std::uint64_t, std::uint32_t> somewhere(std::size_t first) {
    const auto pick = choices_->any<std::uint8_t>();
    const GuardedRegion& region = regions_[first + (pick >= 240 ? 1 : 0)];
    return {region.address + (pick % 2 == 0 ? pick & ~7U : choices_->below(region_bytes + 2)),
            region.key};
  }

  /// Random bytes would seldom get past the sizes and the keys.
  Words likely_wqe() {
    const auto code =
        choices_->one_of<std::uint32_t>({0x08, 0x10, 0x11, 0x12, 0x08000014, 0x09000014, 0x08000015,
                                         0x09000015, 0x23, 0x00, 0x09, 0x0a});
    const std::uint32_t opcode = code & 0xff;
    const bool is_atomic = opcode >= 0x11 && opcode <= 0x15;
    const bool travels = opcode != 0x23 && opcode != 0x00;
    Words wqe{code, 0, choices_->any<std::uint8_t>() ^ mlx5::flag_signalled, 0};
    const auto append = [&](std::initializer_list<std::uint64_t> words) {
      for (const std::uint64_t word : words) wqe.push_back(static_cast<std::uint32_t>(word));
    };
    if (travels) {
      for (const mlx5::Segment& segment : connection_.address_vector(1)) {
        for (const std::uint32_t word : segment.words) append({be32toh(word)});
      }
    }
    if (travels && opcode != 0x0a) {
      const auto [address, key] = somewhere(remote);
      append({address >> 32, address, key, 0});
    }
    if (is_atomic)
      wqe.resize(wqe.size() + (code == 0x09000014 ? 8 : 4), choices_->any<std::uint8_t>());
    const std::uint32_t buffers = is_atomic ? 1 : choices_->one_of({1U, 0U, 2U, 5U});
    for (std::uint32_t i = 0; i < buffers; ++i) {
      const auto [address, key] = somewhere(local);
      const std::uint32_t bytes = !is_atomic ? 1 + choices_->below(64) : code >> 24 == 8 ? 4 : 8;
      append({bytes, key, address >> 32, address});
    }
    if (buffers == 0 && choices_->flag()) {
      const std::uint32_t bytes = choices_->below(200);
      append({mlx5::inline_flag | bytes});
      wqe.resize(hal::round_up(wqe.size() + (bytes + 3) / 4, 4), 0x01020304);
    }
    return wqe;
  }

  /// Fills in the index, the QP number and the size, and may then spoil anything.
  void place(Words wqe, bool spoil) {
    const bool is_blank = wqe[2] == 0 && wqe[0] == 0;
    if (is_blank) choices_->ConsumeData(wqe.data(), 4 * wqe.size());
    wqe[0] = (wqe[0] & 0xff0000ff) | std::uint32_t{next_} << 8;
    wqe[1] = pair_.qpn << 8 | static_cast<std::uint32_t>(wqe.size() / 4);
    for (std::uint32_t& word : wqe) word = htobe32(word);
    const auto bytes = std::as_writable_bytes(std::span(wqe));
    for (auto changes = spoil ? choices_->below(4) : 0; changes > 0; --changes) {
      const auto part = bytes.subspan(choices_->below(bytes.size()));
      choices_->ConsumeData(part.data(),
                            std::min(part.size(), choices_->one_of<std::size_t>({1, 4, 8})));
    }
    for (std::size_t i = 0; i < wqe.size() / 4; ++i) {
      hal::write_segment(&pair_.ring[(4 * std::size_t{next_} + i) % (4 * pair_.depth)],
                         {{wqe[4 * i], wqe[4 * i + 1], wqe[4 * i + 2], wqe[4 * i + 3]}});
    }
    next_ = static_cast<std::uint16_t>(next_ + (wqe.size() + 15) / 16);
  }

  /// Each fence may be left out, for the audit to find.
  void ring(std::uint32_t dbrec, std::uint64_t doorbell) {
    const std::uint32_t omitted = choices_->below(16);
    if (omitted != 14) hal::publish_to_nic(pair_.nic_scope);
    hal::write_dbrec(pair_, mlx5::Be32(dbrec));
    if (omitted != 15) hal::publish_to_nic(pair_.nic_scope);
    hal::write_doorbell(pair_, mlx5::Be64(doorbell));
  }

  Choices* choices_;
  sim::Connection connection_;
  hal::QueuePair pair_;
  std::deque<GuardedRegion> regions_;
  std::uint16_t next_;
};

}  // namespace
}  // namespace belfry::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace belfry;
  using Kind = sim::Fault::Kind;
  fuzz::Choices choices(data, size);
  sim::Options options = fuzz::choose_options(choices);
  if (choices.flag()) {
    const Kind kind = choices.one_of(
        {Kind::delay, Kind::stall, Kind::error, Kind::link_down, Kind::revoke, Kind::kill});
    options.faults.push_back({.kind = kind, .wqe = 1 + choices.below(8)});
  }
  hal::QueueRequest request = fuzz::choose_queue(choices);
  request.ignore_overrun = !choices.flag();
  sim::ManualScheduler scheduler;
  const sim::ManualScheduler::InUse in_use(scheduler);
  fuzz::Poster(choices, options, request).run(scheduler);
  return 0;
}
