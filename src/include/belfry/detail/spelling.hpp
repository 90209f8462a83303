// What the API spellings need in order to pass their arguments on. The integer constants here are
// numbered as Cmp and SignalOp are.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/context.hpp>
#include <belfry/detail/current_pe.hpp>
#include <belfry/detail/error_code.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

BELFRY_INLINE Cmp to_cmp(int cmp) {
  if (cmp < 0 || cmp > static_cast<int>(Cmp::le)) {
    fail(default_context().state().side->errors, ErrorCode::bad_comparison,
         static_cast<std::uint64_t>(cmp));
  }
  return static_cast<Cmp>(cmp);
}

BELFRY_INLINE SignalOp to_signal_op(int op) {
  if (op < 0 || op > static_cast<int>(SignalOp::add)) {
    fail(default_context().state().side->errors, ErrorCode::bad_signal_op,
         static_cast<std::uint64_t>(op));
  }
  return static_cast<SignalOp>(op);
}

/// The arguments of a wait or test on several words, with one value for all.
template <class T>
BELFRY_INLINE Conditions<T> conditions(const T* words, std::size_t count, const int* status,
                                       int cmp, Same<T> value) {
  return {words, count, to_cmp(cmp), value, nullptr, status};
}

/// The same, with a value for each.
template <class T>
BELFRY_INLINE Conditions<T> vector_conditions(const T* words, std::size_t count, const int* status,
                                              int cmp, const T* values) {
  return {words, count, to_cmp(cmp), T{}, values, status};
}

template <class Group>
BELFRY_INLINE void quiet_each(BasicContext<Group> context, const int* pes, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) context.quiet(pes[i]);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
