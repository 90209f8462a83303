// What a thread learns from the value of a word: which updates must have landed for it to be that.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sim/check/shadow.hpp"

namespace belfry::sim::check {

class Flags {
 public:
  Flags(Operations& operations, Shadow& shadow) : operations_(&operations), shadow_(&shadow) {}

  void update(const Place& place, const hal::WordUpdate& update, const OperationPointer& operation,
              const Origin& origin);
  /// A volatile store, or one of the processor's atomics.
  void store(Thread& thread, const Place& place, const Event& event, const Origin& origin);
  /// A plain store or a longer put has replaced whatever was there.
  void overwrite(const Place& place, std::uint64_t bytes);

  /// `own` is the atomic that fetched the value, if one did.
  void observe(Thread& thread, const Place& place, std::uint64_t bytes, std::uint64_t value,
               const Origin& origin, const Operation* own = nullptr);

  [[nodiscard]] std::optional<Origin> last_writer(const Place& place);
  /// Whether an update was taken to have landed for lack of room.
  [[nodiscard]] bool has_dropped() const { return has_dropped_; }

 private:
  struct Update {
    hal::WordUpdate::Kind kind;
    std::uint64_t operand;
    std::uint64_t expected;
    OperationPointer operation;
  };

  struct Word {
    std::uint64_t bytes = 0;
    /// Its value with none of the open updates. Unless that is known, it is taken to start at 0.
    std::uint64_t value = 0;
    bool known = false;
    Clock clock{};  ///< What a thread learns when it sees the update.
    std::vector<Update> open{};
    Origin last_writer{};
  };

  Word& word_at(const Place& place, std::uint64_t bytes);
  /// Folds into the word the open updates that `chosen` picks.
  template <class Choose>
  void settle(Word& word, Choose chosen);
  void settle_for(Word& word, std::uint64_t value, const Origin& origin, const Operation* own);
  void settle_sum(Word& word, std::uint64_t value, const Origin& origin, const Operation* own);
  void observe_part_of_put(Thread& thread, const Place& place, std::uint64_t bytes);

  Operations* operations_;
  Shadow* shadow_;
  std::map<Place, Word> words_;
  bool has_dropped_ = false;
};

}  // namespace belfry::sim::check
