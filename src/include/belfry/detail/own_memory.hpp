// NVSHMEM's rule that a transfer with the caller's own PE may name any memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/context.hpp>
#include <belfry/detail/collectives/local.hpp>
#include <belfry/strided.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

/// Copies within the PE, with the caller's own loads and stores.
template <class Group>
BELFRY_OUTLINED void copy_own(const ContextState& context, Spaced to, Spaced from,
                              std::size_t element_bytes, std::size_t count) {
  if (element_bytes == 0 || count == 0) return;
  if (to.first == nullptr || from.first == nullptr) {
    fail(context.side->errors, ErrorCode::null_buffer, element_bytes * count);
  }
  const hal::Announced call(Group::callers, [] { return hal::Call{}; });
  announce_arrays({to.first, element_bytes, count, static_cast<std::int64_t>(to.step)},
                  {from.first, element_bytes, count, static_cast<std::int64_t>(from.step)});
  Group::sync();
  for (std::size_t i = 0; i < count; ++i) {
    if (hal::in_kernel()) {
      copy_direct<Direction::put, Group>(element(to, i), element(from, i), element_bytes);
    } else {
      BELFRY_GPU_OR_HOST(void(),
                         copy_on_host(context, element(to, i), element(from, i), element_bytes));
    }
  }
  Group::sync();
}

/// A context whose puts and gets are plain copies where the PE is the caller's own and the remote
/// address is not symmetric. Signal words, atomics and waits still need symmetric memory.
template <class Group>
class OwnMemoryContext : public BasicContext<Group> {
  using Base = BasicContext<Group>;

 public:
  BELFRY_HD explicit OwnMemoryContext(ContextHandle given) : Base(given) {}

  [[nodiscard]] BELFRY_HD OwnMemoryContext<Thread> thread() const {
    return OwnMemoryContext<Thread>(this->handle());
  }
  [[nodiscard]] BELFRY_HD OwnMemoryContext<Wave> wave() const {
    return OwnMemoryContext<Wave>(this->handle());
  }
  [[nodiscard]] BELFRY_HD OwnMemoryContext<WorkGroup> work_group() const {
    return OwnMemoryContext<WorkGroup>(this->handle());
  }

  template <class T>
  BELFRY_HD void put(T* dest, const Same<T>* source, std::size_t count, int pe) const {
    if (!copied(dest, pe, dest, source, count)) Base::put(dest, source, count, pe);
  }
  template <class T>
  BELFRY_HD void put_nbi(T* dest, const Same<T>* source, std::size_t count, int pe) const {
    if (!copied(dest, pe, dest, source, count)) Base::put_nbi(dest, source, count, pe);
  }
  template <class T>
  BELFRY_HD void get(T* dest, const Same<T>* source, std::size_t count, int pe) const {
    if (!copied(source, pe, dest, source, count)) Base::get(dest, source, count, pe);
  }
  template <class T>
  BELFRY_HD void get_nbi(T* dest, const Same<T>* source, std::size_t count, int pe) const {
    if (!copied(source, pe, dest, source, count)) Base::get_nbi(dest, source, count, pe);
  }

  template <class T>
  BELFRY_HD void p(T* dest, Same<T> value, int pe) const {
    if (is_plain(dest, pe)) {
      const T in_memory = value;  // The other path keeps `value` in registers.
      copy(dest, &in_memory, 1);
    } else {
      Base::p(dest, value, pe);
    }
  }
  template <class T>
  [[nodiscard]] BELFRY_HD T g(const T* source, int pe) const {
    if (!is_plain(source, pe)) return Base::g(source, pe);
    T value{};
    thread().copy(&value, source, 1);
    return value;
  }

  template <class T>
  BELFRY_HD void put_signal(T* dest, const Same<T>* source, std::size_t count, std::uint64_t* word,
                            std::uint64_t value, SignalOp op, int pe) const {
    Base::put_signal(dest, source, left_to_put(dest, source, count, pe), word, value, op, pe);
  }
  template <class T>
  BELFRY_HD void put_signal_nbi(T* dest, const Same<T>* source, std::size_t count,
                                std::uint64_t* word, std::uint64_t value, SignalOp op,
                                int pe) const {
    Base::put_signal_nbi(dest, source, left_to_put(dest, source, count, pe), word, value, op, pe);
  }

  template <class T>
  BELFRY_HD friend void iput(OwnMemoryContext context, T* dest, const Same<T>* source,
                             std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride,
                             std::size_t count, int pe) {
    if (context.is_plain(dest, pe)) {
      context.copy_strided(dest, source, dest_stride, source_stride, count);
    } else {
      belfry::iput(Base(context), dest, source, dest_stride, source_stride, count, pe);
    }
  }
  template <class T>
  BELFRY_HD friend void iget(OwnMemoryContext context, T* dest, const Same<T>* source,
                             std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride,
                             std::size_t count, int pe) {
    if (context.is_plain(source, pe)) {
      context.copy_strided(dest, source, dest_stride, source_stride, count);
    } else {
      belfry::iget(Base(context), dest, source, dest_stride, source_stride, count, pe);
    }
  }

 private:
  template <class Other>
  friend class OwnMemoryContext;

  /// A null address is left for the base class to refuse.
  [[nodiscard]] BELFRY_INLINE bool is_plain(const void* remote, int pe) const {
    const ContextState& context = this->state();
    return pe == context.my_rank && remote != nullptr &&
           locate_symmetric(*context.side, remote, 0).region == nullptr;
  }

  template <class T>
  BELFRY_INLINE void copy(T* dest, const Same<T>* source, std::size_t count) const {
    const ContextState& context = this->state();
    copy_own<Group>(context, {dest, 0}, {source, 0}, bytes_of<T>(*context.side, count), 1);
  }

  template <class T>
  BELFRY_INLINE void copy_strided(T* dest, const T* source, std::ptrdiff_t dest_stride,
                                  std::ptrdiff_t source_stride, std::size_t count) const {
    const ContextState& context = this->state();
    const SideState& side = *context.side;
    copy_own<Group>(context, spaced(side, dest, dest_stride), spaced(side, source, source_stride),
                    bytes_of<T>(side, 1), count);
  }

  template <class T>
  BELFRY_INLINE bool copied(const void* remote, int pe, T* dest, const Same<T>* source,
                            std::size_t count) const {
    if (!is_plain(remote, pe)) return false;
    copy(dest, source, count);
    return true;
  }

  /// The elements that a put with a signal has yet to send. The fence keeps a copy ahead of it.
  template <class T>
  BELFRY_INLINE std::size_t left_to_put(T* dest, const Same<T>* source, std::size_t count,
                                        int pe) const {
    if (!copied(dest, pe, dest, source, count)) return count;
    this->fence(pe);
    return 0;
  }
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
