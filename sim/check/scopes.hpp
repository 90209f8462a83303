// The scoped memory model that AMD's and NVIDIA's GPUs share. A store passes on what its thread
// has released, and a load takes it once its thread acquires. All four must have a scope that holds
// both threads: the release, the store, the load and the acquire.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <belfry/hal/base/ordering.hpp>

#include "sim/check/clock.hpp"
#include "sim/check/finding.hpp"

namespace belfry::sim::check {

using Scope = hal::MemoryScope;

/// What the library's waits and a host thread's loads are taken to be.
inline constexpr hal::Ordering system_acquire{__ATOMIC_ACQUIRE, Scope::system};

const char* name_of(Scope scope);

/// Says whose each clock is, also after its thread has ended.
class Owners {
 public:
  struct Owner {
    std::uint32_t pe = 0;
    std::uint32_t host_thread = 0;
    std::uint32_t device = 0;  ///< A stream's.
    /// From which of a stream's times on its work was queued at each site.
    std::vector<std::pair<std::uint64_t, SiteId>> queued{};
  };

  std::uint32_t add(std::uint32_t pe, std::uint32_t host_thread);
  std::uint32_t new_counter() { return add(0, 0); }
  Owner& operator[](std::uint32_t number) { return all_[number]; }
  [[nodiscard]] std::uint32_t pe_of(const ClockId& id) const { return all_[id.owner].pe; }

  [[nodiscard]] Who who(const Epoch& epoch) const;
  /// The narrowest scope that holds both. Each PE is taken to have GPUs of its own.
  [[nodiscard]] Scope between(const ClockId& one, const ClockId& other) const;

 private:
  std::vector<Owner> all_{1};
};

template <class T>
class ByScope {
 public:
  static constexpr std::array scopes{Scope::wave, Scope::work_group, Scope::device, Scope::system};

  T& operator[](Scope scope) { return items_.at(static_cast<std::size_t>(scope) - 1); }
  const T& operator[](Scope scope) const { return items_.at(static_cast<std::size_t>(scope) - 1); }

 private:
  std::array<T, scopes.size()> items_{};
};

/// The halves of synchronisation that a thread, or a block at its last barrier, has yet to join.
struct Fences {
  /// The scope of the widest release since the last access.
  Scope flushed = Scope::system;
  /// What a relaxed store passes on to the threads in each scope.
  ByScope<Release> released{};
  /// What relaxed loads have seen, by the scope of the fence that would acquire it.
  ByScope<Clock> unacquired{};

  /// Pools those of threads that meet in a barrier of `scope`, after which they know `known`.
  /// So one thread may fence, and another then set the flag.
  static Fences pool(std::span<const Fences* const> members, Scope scope, const Clock& known);
};

/// What the processors' stores to one word have released.
class Offers {
 public:
  void add(const Owners& owners, const ClockId& from, Scope scope, const Release& release);
  void clear() { offers_.clear(); }
  [[nodiscard]] bool empty() const { return offers_.empty(); }

  /// Calls `take(clock, scope)` for each that reaches the reader, with the scope that it needs.
  template <class Take>
  void each_for(const Owners& owners, const ClockId& reader, Take take) const {
    for (const Offer& offer : offers_) {
      const Scope needed = std::max(owners.between(offer.from, reader), offer.spread);
      if (needed <= offer.scope) take(offer.clock, needed);
    }
  }

 private:
  struct Offer {
    ClockId from;
    Scope scope;
    Scope spread;  ///< Holds `from` and all the other threads that have added to it.
    Clock clock;
  };

  std::vector<Offer> offers_;
};

}  // namespace belfry::sim::check
