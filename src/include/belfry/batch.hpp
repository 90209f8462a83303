// Several operations to one PE, posted with one reservation and one doorbell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/context.hpp>
#include <belfry/detail/batch.hpp>

namespace belfry {
inline namespace BELFRY_PLATFORM {

/// A list of up to `Capacity` operations. Adding to it sends nothing, and it can be posted any
/// number of times, to any PEs. Counts and addresses are as in a Context's calls. The operations do
/// not block, and are not ordered among themselves.
template <unsigned Capacity>
class Batch {
  static_assert(Capacity >= 1 && Capacity <= 15, "a Batch holds 1 to 15 operations");

  template <class T>
  using Same = detail::Same<T>;
  using Kind = detail::BatchEntry::Kind;

 public:
  template <class T>
  BELFRY_HD Batch& put_nbi(T* dest, const Same<T>* source, std::size_t count) {
    return add({Kind::put, detail::size_of_element<T>, dest, source, count});
  }
  template <class T>
  BELFRY_HD Batch& get_nbi(T* dest, const Same<T>* source, std::size_t count) {
    return add({Kind::get, detail::size_of_element<T>, source, dest, count});
  }
  template <class T>
  BELFRY_HD Batch& p(T* dest, Same<T> value) {
    static_assert(detail::is_word_size(sizeof(T)), "a Batch's p() takes 1, 2, 4 or 8 bytes");
    return add({Kind::word, sizeof(T), dest, nullptr, detail::word_of(value).value});
  }
  template <class T>
  BELFRY_HD Batch& atomic_add(T* word, Same<T> value) {
    static_assert(std::is_integral_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                  "atomic_add() takes integers of 4 or 8 bytes");
    return add({std::is_signed_v<T> ? Kind::signed_add : Kind::unsigned_add, sizeof(T), word,
                nullptr, detail::word_of(value).value});
  }

  [[nodiscard]] BELFRY_HD unsigned size() const { return size_; }
  BELFRY_HD void clear() { size_ = 0; }

  [[nodiscard]] BELFRY_HD detail::BatchEntries entries() const {
    return {entries_, size_, Capacity};
  }

 private:
  /// An operation that does not fit is counted, so that posting the batch ends the job.
  BELFRY_HD Batch& add(const detail::BatchEntry& entry) {
    if (size_ < Capacity) entries_[size_] = entry;
    ++size_;
    return *this;
  }

  detail::BatchEntry entries_[Capacity];
  unsigned size_ = 0;
};

/// Starts the batch's operations to `pe`. Their local buffers are in use until quiet().
template <class Group, unsigned Capacity>
BELFRY_HD void post(BasicContext<Group> context, const Batch<Capacity>& batch, int pe) {
  detail::DraftSpace<Capacity> space;
  detail::post_batch<Group>(context.state(), batch.entries(), nullptr, pe, space);
}

/// The same with a signal. Whoever sees the signal also sees the batch's puts and atomics.
template <class Group, unsigned Capacity>
BELFRY_HD void post_signal(BasicContext<Group> context, const Batch<Capacity>& batch,
                           std::uint64_t* word, std::uint64_t value, SignalOp op, int pe) {
  detail::DraftSpace<Capacity + 1> space;
  const detail::BatchSignal signal{word, value, op};
  detail::post_batch<Group>(context.state(), batch.entries(), &signal, pe, space);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
