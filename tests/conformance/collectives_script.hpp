// Scripts of collectives. Each call is checked against its definition as soon as it returns, and
// the next one reuses its arrays with no barrier between. So a write to a PE that has not yet
// entered, or a read from one that has left, gives a wrong result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/collectives.hpp>

#include "tests/conformance/harness.hpp"

namespace belfry::test {

enum class Kind : std::uint8_t {
  sync,
  broadcast,
  broadcast_to_others,
  broadcast_in_place,
  collect,
  fcollect,
  alltoall,
  alltoalls,
  alltoallv,
  reduce,
  reduce_in_place,
  reduce_scatter,
};

struct Step {
  Kind kind;
  unsigned count;
};

using Word = std::uint32_t;

/// One step as one member sees it.
struct Scene {
  static constexpr unsigned dest_stride = 2;
  static constexpr unsigned source_stride = 3;
  static constexpr Word untouched = 0xdeadbeef;

  Step step;
  unsigned number;
  unsigned rank;
  unsigned size;

  [[nodiscard]] BELFRY_HD unsigned root() const { return number % size; }
  [[nodiscard]] BELFRY_HD bool in_place() const {
    return step.kind == Kind::reduce_in_place ||
           (step.kind == Kind::broadcast_in_place && rank == root());
  }
  [[nodiscard]] BELFRY_HD Word input(unsigned of, unsigned index) const {
    return static_cast<Word>(pattern(static_cast<int>(of), (std::uint64_t{number} << 20) + index));
  }
  /// What `from` gives to `to` where counts differ. Some give nothing.
  [[nodiscard]] BELFRY_HD unsigned share(unsigned from, unsigned to = 0) const {
    return step.count * ((from + 2 * to + number) % 3) / 2;
  }

  [[nodiscard]] BELFRY_HD unsigned source_length() const {
    switch (step.kind) {
      case Kind::alltoalls: return size * step.count * source_stride;
      case Kind::alltoall:
      case Kind::alltoallv:
      case Kind::reduce_scatter: return size * step.count;
      default: return step.count;
    }
  }
  /// With one word to spare, which must stay untouched.
  [[nodiscard]] BELFRY_HD unsigned dest_length() const {
    switch (step.kind) {
      case Kind::alltoalls: return size * step.count * dest_stride + 1;
      case Kind::collect:
      case Kind::fcollect:
      case Kind::alltoall:
      case Kind::alltoallv: return size * step.count + 1;
      default: return step.count + 1;
    }
  }

  [[nodiscard]] BELFRY_HD Word sum(unsigned index) const {
    Word total = 0;
    for (unsigned of = 0; of < size; ++of) total += input(of, index);
    return total;
  }

  [[nodiscard]] BELFRY_HD Word output(unsigned i) const {
    const unsigned count = step.count;
    if (i + 1 == dest_length()) return untouched;
    switch (step.kind) {
      case Kind::sync: return untouched;
      case Kind::broadcast_to_others: return rank == root() ? untouched : input(root(), i);
      case Kind::broadcast:
      case Kind::broadcast_in_place: return input(root(), i);
      case Kind::collect:
        for (unsigned from = 0; from < size; i -= share(from++)) {
          if (i < share(from)) return input(from, i);
        }
        return untouched;
      case Kind::fcollect: return input(i / count, i % count);
      case Kind::alltoall: return input(i / count, rank * count + i % count);
      case Kind::alltoalls:
        if (i % dest_stride != 0) return untouched;
        i /= dest_stride;
        return input(i / count, (rank * count + i % count) * source_stride);
      case Kind::alltoallv: {
        // The blocks arrive in reverse order.
        const unsigned from = size - 1 - i / count;
        return i % count < share(from, rank) ? input(from, rank * count + i % count) : untouched;
      }
      case Kind::reduce_scatter: return sum(rank * count + i);
      default: return sum(i);
    }
  }
};

/// What a script needs, and how to play it.
template <class Members>
struct Script {
  const Step* steps;
  unsigned length;
  Members members;
  unsigned rank;
  unsigned size;
  Word* dest;
  Word* source;
  std::size_t* tables;  ///< Four of `size` entries.
  /// For a host that cannot follow `dest` and `source`: room for a copy of either.
  Word* mirror = nullptr;
  unsigned repeats = 1;
  unsigned lag = 40;

  template <class Group>
  BELFRY_HD void operator()(BasicContext<Group> context, Verdict* verdict) const {
    for (unsigned number = 0; number < length * repeats; ++number) {
      const Scene scene{steps[number % length], number, rank, size};
      if (number / 2 % size == rank && Group::rank() == 0) {
        for (unsigned i = 0; i < lag; ++i) hal::pause(hal::attempt_of_unknown_wait);
      }
      Group::sync();
      fill(context, dest, scene.dest_length(), [](unsigned) { return Scene::untouched; });
      Word* input = scene.in_place() ? dest : source;
      fill(context, input, scene.source_length(), [&](unsigned i) { return scene.input(rank, i); });
      call(context, scene, input);

      if (mirror != nullptr) context.get(mirror, dest, scene.dest_length(), context.my_pe());
      const Word* result = mirror != nullptr ? mirror : dest;
      unsigned wrong = 0;
      for (unsigned i = Group::rank(); i < scene.dest_length(); i += Group::size()) {
        wrong += result[i] != scene.output(i) ? 1 : 0;
      }
      // A failure shows the step's kind, then its count in six digits.
      const auto code = static_cast<unsigned>(scene.step.kind) * 1000000 + scene.step.count;
      if (wrong != 0 || Group::rank() == 0) EXPECT_EQ(wrong == 0 ? ~0U : code, ~0U);
    }
  }

 private:
  template <class Group, class Value>
  BELFRY_HD void fill(BasicContext<Group> context, Word* array, unsigned count, Value value) const {
    Word* out = mirror != nullptr ? mirror : array;
    for (unsigned i = Group::rank(); i < count; i += Group::size()) out[i] = value(i);
    Group::sync();
    if (mirror == nullptr) return;
    context.put(array, mirror, count, context.my_pe());
    context.quiet();
  }

  template <class Group>
  BELFRY_HD void call(BasicContext<Group> context, const Scene& scene, const Word* input) const {
    const unsigned count = scene.step.count;
    const auto root = static_cast<int>(scene.root());
    switch (scene.step.kind) {
      case Kind::sync: return barrier(context, members);
      case Kind::broadcast:
      case Kind::broadcast_in_place: return broadcast(context, members, dest, input, count, root);
      case Kind::broadcast_to_others:
        return broadcast<Group, Members, void>(context, members, dest, input, count * sizeof(Word),
                                               root, RootCopy::no);
      case Kind::collect: return collect(context, members, dest, input, scene.share(rank));
      case Kind::fcollect: return fcollect(context, members, dest, input, count);
      case Kind::alltoall: return alltoall(context, members, dest, input, count);
      case Kind::alltoalls:
        return alltoalls(context, members, dest, input, Scene::dest_stride, Scene::source_stride,
                         count);
      case Kind::alltoallv:
        for (unsigned other = Group::rank(); other < size; other += Group::size()) {
          tables[other] = scene.share(other, rank);
          tables[size + other] = (size - 1 - other) * count;
          tables[2 * size + other] = scene.share(rank, other);
          tables[3 * size + other] = other * count;
        }
        return alltoallv(context, members, dest, tables, tables + size, input, tables + 2 * size,
                         tables + 3 * size);
      case Kind::reduce:
      case Kind::reduce_in_place: return reduce(context, members, dest, input, count, op::Sum{});
      case Kind::reduce_scatter:
        return reduce_scatter(context, members, dest, input, count, op::Sum{});
    }
  }
};

}  // namespace belfry::test
