// What a thread learns from the value of a word: which updates must have landed for it to be that.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "sim/check/races.hpp"

namespace belfry::sim::check {

class Flags {
 public:
  /// A load, a wait, a test or a fetch has given a word's value.
  struct Sight {
    Place place;
    std::uint64_t bytes;
    std::uint64_t value;
    SiteId site;
    Step::Means means = Step::Means::call;
    hal::Ordering ordering = system_acquire;
    bool repeats = false;            ///< A loop has loaded the same before.
    const Operation* own = nullptr;  ///< The atomic that fetched the value, if one did.
  };

  Flags(Threads& threads, Operations& operations, Races& races)
      : threads_(&threads), operations_(&operations), races_(&races) {}

  /// Call it before the operation's access is in the shadow.
  void update(const Place& place, const hal::WordUpdate& update, const OperationPointer& operation);
  /// A volatile store, or one of the processor's atomics.
  void store(Thread& thread, const Place& place, const Event& event, hal::Ordering ordering,
             SiteId site);
  /// A plain store or a longer put has replaced whatever was there.
  void overwrite(const Place& place, std::uint64_t bytes);
  void observe(Thread& thread, const Sight& sight);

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
    Clock landed{};  ///< What the remote updates that have landed pass on.
    Offers offers{};
    std::vector<Update> open{};
  };

  /// Null if nothing has made it a flag. Most puts of one word are data, so the first to each word
  /// stays in the shadow until this is asked.
  Word* find(const Place& place);
  Word& word_at(Word* found, const Place& place, std::uint64_t bytes);
  /// Folds into the word the open updates that `chosen` picks.
  template <class Choose>
  void settle(Word& word, Choose chosen);
  void settle_for(Word& word, const Sight& sight);
  void settle_sum(Word& word, const Sight& sight);
  void observe_word(Thread& thread, const Sight& sight);
  /// For the words that overlap the sight's, but start elsewhere.
  void observe_other_sizes(Thread& thread, const Sight& sight);
  /// Gives whether the sight orders any write that nothing else does.
  bool observe_writes(Thread& thread, const Sight& sight);

  Threads* threads_;
  Operations* operations_;
  Races* races_;
  std::unordered_map<Place, Word, Place::Hash> words_;
  std::set<Place> places_;   ///< Those of the words, in order.
  std::uint64_t sizes_ = 0;  ///< Those of all the words so far, as bits.
  bool has_dropped_ = false;
};

}  // namespace belfry::sim::check
