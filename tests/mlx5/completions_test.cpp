#include "hal/nic/mlx5/completions.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <vector>

namespace belfry::hal::mlx5 {
namespace {

/// A CQ as libmlx5 makes it and a card fills it.
class Completions {
 public:
  explicit Completions(std::size_t depth) : entries_(depth) {
    for (Cqe& entry : entries_)
      entry.tail = std::bit_cast<std::uint32_t>(CqeTail{Be16(0), 0, 0xf0});
  }

  void add(Syndrome syndrome) {
    const CqeKind kind = syndrome == Syndrome::none ? CqeKind::success : CqeKind::error;
    Cqe& entry = entries_[count_ % entries_.size()];
    entry.syndrome = static_cast<std::uint8_t>(syndrome);
    entry.tail = std::bit_cast<std::uint32_t>(
        CqeTail{Be16(count_), 0,
                static_cast<std::uint8_t>(static_cast<unsigned>(kind) << 4 |
                                          count_ / entries_.size() % 2)});
    ++count_;
  }

  [[nodiscard]] std::optional<FailedWqe> error() const { return first_error(entries_); }

 private:
  std::vector<Cqe> entries_;
  std::uint16_t count_ = 0;
};

TEST_CASE("the first error of a CQ is found on any lap, behind any number of flushes") {
  for (const std::size_t depth : {2, 4, 16}) {
    for (std::size_t successes = 0; successes <= 3 * depth; ++successes) {
      for (const Syndrome cause : {Syndrome::remote_access, Syndrome::flushed}) {
        INFO(successes, " successes in a CQ of ", depth);
        Completions queue(depth);
        for (std::size_t i = 0; i < successes; ++i) queue.add(Syndrome::none);
        CHECK_FALSE(queue.error());
        for (std::size_t errors = 0; errors < depth; ++errors) {
          queue.add(errors == 0 ? cause : Syndrome::flushed);
          const FailedWqe found = queue.error().value_or(FailedWqe{});
          CHECK(found.syndrome == cause);
          CHECK(found.index == successes);
        }
      }
    }
  }
}

}  // namespace
}  // namespace belfry::hal::mlx5
