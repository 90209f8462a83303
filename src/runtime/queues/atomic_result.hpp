#pragma once

#include <belfry/detail/queue/build.hpp>

namespace belfry::detail {

/// The value that an atomic must leave in a word that held `old`, computed with plain C++
/// operators.
template <class Word>
Word result_of(AtomicOp op, Word old, Word value, Word compare) {
  switch (op) {
    case AtomicOp::add: return old + value;
    case AtomicOp::bit_and: return old & value;
    case AtomicOp::bit_or: return old | value;
    case AtomicOp::bit_xor: return old ^ value;
    case AtomicOp::swap: return value;
    case AtomicOp::compare_swap: break;
  }
  return old == compare ? value : old;
}

}  // namespace belfry::detail
