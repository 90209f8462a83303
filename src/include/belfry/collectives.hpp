// Collectives, for host threads and kernels. docs/collectives.md has their rules and algorithms.
//
// `members` is a Team or, on the host, an ActiveSet; the context's own team plays no part. One
// caller of each member makes the call: a host thread, or the thread, wave or work-group that the
// context stands for. Counts are in elements, or in bytes for `void`, and may be 0. `dest` is
// symmetric. Calls need no barrier between them: `dest` is written and `source` is read only while
// their own PE is in the call.
#pragma once

#include <cstddef>
#include <type_traits>

#include <belfry/context.hpp>
#include <belfry/detail/collectives/alltoall.hpp>
#include <belfry/detail/collectives/broadcast.hpp>
#include <belfry/detail/collectives/collective.hpp>
#include <belfry/detail/collectives/gather.hpp>
#include <belfry/detail/collectives/operators.hpp>
#include <belfry/detail/collectives/reduce.hpp>
#include <belfry/detail/collectives/scan.hpp>
#include <belfry/team.hpp>

namespace belfry {

namespace detail {

template <class T>
constexpr std::size_t element_bytes = sizeof(std::conditional_t<std::is_void_v<T>, std::byte, T>);

/// For the checker, which names them in this order. 0 is any of the program's own.
template <class Op>
constexpr std::uint64_t operator_number = std::is_same_v<Op, op::Sum>       ? 1
                                          : std::is_same_v<Op, op::Product> ? 2
                                          : std::is_same_v<Op, op::Min>     ? 3
                                          : std::is_same_v<Op, op::Max>     ? 4
                                          : std::is_same_v<Op, op::And>     ? 5
                                          : std::is_same_v<Op, op::Or>      ? 6
                                          : std::is_same_v<Op, op::Xor>     ? 7
                                                                            : 0;

/// A team brings its own work area to a reduction. An active set's is on the caller's stack.
template <class Members>
struct WorkArea {
  BELFRY_HD void lend_to(Collective& /*collective*/) {}
};

template <>
struct WorkArea<ActiveSet> {
  BELFRY_HD void lend_to(Collective& collective) { collective.work = bytes; }
  alignas(TeamMemory::alignment) std::byte bytes[TeamMemory::work_bytes];
};

inline namespace BELFRY_PLATFORM {

BELFRY_INLINE std::byte* as_bytes(void* array) { return static_cast<std::byte*>(array); }
BELFRY_INLINE const std::byte* as_bytes(const void* array) {
  return static_cast<const std::byte*>(array);
}

template <class Group, class Members>
BELFRY_OUTLINED Collective join(BasicContext<Group> context, Members members) {
  const ContextState& state = context.state();
  if (state.members.count == 0) fail(state.side->errors, ErrorCode::not_created, 0);
  if (Group::rank() == 0) count(state, Operation::collective);
  return collective_of(state, members);
}

/// `identity` is null for an inclusive scan.
template <class Op, class Group, class Members, class T>
BELFRY_HD void scan_call(BasicContext<Group> context, Members members, T* dest, const T* source,
                         std::size_t count, const Same<T>* identity) {
  static_assert(2 * sizeof(T) <= TeamMemory::work_bytes, "scans take elements of up to 2048 bytes");
  const hal::Announced call(Group::callers, [&] {
    return collective_call(context.state(), members,
                           identity == nullptr ? CollectiveKind::inscan : CollectiveKind::exscan,
                           count, sizeof(T), operator_number<Op>);
  });
  Collective collective = join(context, members);
  announce_arrays({dest, count * sizeof(T)}, {source, count * sizeof(T)});
  WorkArea<Members> area;
  area.lend_to(collective);
  run_scan<Group>(collective, {arithmetic_of<T, Op>(), identity}, as_bytes(dest), as_bytes(source),
                  count);
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail

inline namespace BELFRY_PLATFORM {

/// Returns once every member has called it.
template <class Group, class Members>
BELFRY_HD void sync(BasicContext<Group> context, Members members) {
  if constexpr (std::is_same_v<Members, Team>) {
    context.sync(members);
  } else {
    const hal::Announced call(Group::callers, [&] {
      return detail::collective_call(context.state(), members, detail::CollectiveKind::sync);
    });
    detail::Collective collective = detail::join(context, members);
    detail::meet<Group>(collective);
  }
}

/// Completes the context's operations as Context::barrier() does, then sync().
template <class Group, class Members>
BELFRY_HD void barrier(BasicContext<Group> context, Members members) {
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), members, detail::CollectiveKind::barrier);
  });
  detail::quiet_for_barrier<Group>(context.state());
  belfry::sync(context, members);
}

/// Copies the `source` of the member with rank `root`, which may be its `dest`, to every `dest`.
template <class Group, class Members, class T>
BELFRY_HD void broadcast(BasicContext<Group> context, Members members, T* dest,
                         const detail::Same<T>* source, std::size_t count, int root,
                         RootCopy root_copy = RootCopy::yes) {
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), members, detail::CollectiveKind::broadcast,
                                   count * detail::element_bytes<T>, root);
  });
  detail::Collective collective = detail::join(context, members);
  const std::size_t bytes = detail::bytes_of<T>(collective.side(), count);
  const bool is_root = collective.rank == root;
  detail::announce_arrays({dest, is_root && root_copy == RootCopy::no ? 0 : bytes},
                          {source, is_root ? bytes : 0});
  detail::broadcast<Group>(collective, detail::as_bytes(dest), detail::as_bytes(source), bytes,
                           root, root_copy);
}

/// Joins the members' sources in order of rank. Each has its own `count`.
template <class Group, class Members, class T>
BELFRY_HD void collect(BasicContext<Group> context, Members members, T* dest,
                       const detail::Same<T>* source, std::size_t count) {
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), members, detail::CollectiveKind::collect);
  });
  detail::Collective collective = detail::join(context, members);
  const std::size_t bytes = detail::bytes_of<T>(collective.side(), count);
  detail::announce_arrays({}, {source, bytes});
  detail::collect<Group>(collective, detail::as_bytes(dest), detail::as_bytes(source), bytes);
}

/// The same where all have one `count`.
template <class Group, class Members, class T>
BELFRY_HD void fcollect(BasicContext<Group> context, Members members, T* dest,
                        const detail::Same<T>* source, std::size_t count) {
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), members, detail::CollectiveKind::fcollect,
                                   count * detail::element_bytes<T>);
  });
  detail::Collective collective = detail::join(context, members);
  const std::size_t bytes = detail::bytes_of<T>(collective.side(), count);
  detail::announce_arrays({dest, bytes * collective.size()}, {source, bytes});
  detail::fcollect<Group>(collective, detail::as_bytes(dest), detail::as_bytes(source), bytes);
}

/// As alltoall(), where an array's elements are its stride apart.
template <class Group, class Members, class T>
BELFRY_HD void alltoalls(BasicContext<Group> context, Members members, T* dest,
                         const detail::Same<T>* source, std::ptrdiff_t dest_stride,
                         std::ptrdiff_t source_stride, std::size_t count) {
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), members, detail::CollectiveKind::alltoall,
                                   count * detail::element_bytes<T>);
  });
  detail::Collective collective = detail::join(context, members);
  const auto extent = [&](const T* first, std::ptrdiff_t stride) {
    constexpr std::size_t size = detail::element_bytes<T>;
    return hal::Extent{first, size, count * collective.size(),
                       static_cast<std::int64_t>(stride * size)};
  };
  detail::announce_arrays(extent(dest, dest_stride), extent(source, source_stride));
  detail::alltoalls<Group>(collective, detail::as_bytes(dest), detail::as_bytes(source),
                           dest_stride, source_stride, count, detail::element_bytes<T>);
}

/// Block j of rank i's `source` becomes block i of rank j's `dest`. A block has `count` elements.
template <class Group, class Members, class T>
BELFRY_HD void alltoall(BasicContext<Group> context, Members members, T* dest,
                        const detail::Same<T>* source, std::size_t count) {
  belfry::alltoalls(context, members, dest, source, 1, 1, count);
}

/// As alltoall(), where each member gives the count and offset of each of its blocks, by rank.
template <class Group, class Members, class T>
BELFRY_HD void alltoallv(BasicContext<Group> context, Members members, T* dest,
                         const std::size_t* dest_counts, const std::size_t* dest_offsets,
                         const detail::Same<T>* source, const std::size_t* source_counts,
                         const std::size_t* source_offsets) {
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), members, detail::CollectiveKind::alltoallv);
  });
  detail::Collective collective = detail::join(context, members);
  hal::tell_checker([&](auto& /*checker*/) {
    constexpr std::size_t size = detail::element_bytes<T>;
    if (!dest_counts || !dest_offsets || !source_counts || !source_offsets) return;
    for (int i = 0; i < collective.size(); ++i) {
      detail::announce_arrays(
          {detail::as_bytes(dest) + dest_offsets[i] * size, dest_counts[i] * size},
          {detail::as_bytes(source) + source_offsets[i] * size, source_counts[i] * size});
    }
  });
  detail::alltoallv<Group>(collective, detail::as_bytes(dest), {dest_counts, dest_offsets},
                           detail::as_bytes(source), {source_counts, source_offsets},
                           detail::element_bytes<T>);
}

/// Combines the members' sources element by element, and gives each the same bits. `source` may be
/// `dest`. `Op` is one of belfry::op, or another empty type that is associative and commutative.
template <class Group, class Members, class T, class Op>
BELFRY_HD void reduce(BasicContext<Group> context, Members members, T* dest,
                      const detail::Same<T>* source, std::size_t count, Op /*op*/) {
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), members, detail::CollectiveKind::reduce, count,
                                   sizeof(T), detail::operator_number<Op>);
  });
  detail::Collective collective = detail::join(context, members);
  detail::announce_arrays({dest, count * sizeof(T)}, {source, count * sizeof(T)});
  detail::WorkArea<Members> area;
  area.lend_to(collective);
  detail::reduce<Group>(collective, detail::arithmetic_of<T, Op>(), detail::as_bytes(dest),
                        detail::as_bytes(source), count);
}

/// Reduces a symmetric `source` that has `count_each` elements for each member, and gives each
/// member its own block of the result.
template <class Group, class Members, class T, class Op>
BELFRY_HD void reduce_scatter(BasicContext<Group> context, Members members, T* dest,
                              const detail::Same<T>* source, std::size_t count_each, Op /*op*/) {
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), members, detail::CollectiveKind::reduce_scatter,
                                   count_each, sizeof(T), detail::operator_number<Op>);
  });
  detail::Collective collective = detail::join(context, members);
  const std::size_t bytes = count_each * sizeof(T);
  detail::announce_arrays({dest, bytes}, {source, bytes * collective.size()});
  detail::WorkArea<Members> area;
  area.lend_to(collective);
  detail::reduce_scatter<Group>(collective, detail::arithmetic_of<T, Op>(), detail::as_bytes(dest),
                                detail::as_bytes(source), count_each);
}

/// An inclusive scan: as reduce(), but rank i gets only the sources of ranks 0 to i combined. `Op`
/// need not be commutative.
template <class Group, class Members, class T, class Op>
BELFRY_HD void inscan(BasicContext<Group> context, Members members, T* dest,
                      const detail::Same<T>* source, std::size_t count, Op /*op*/) {
  detail::scan_call<Op>(context, members, dest, source, count, nullptr);
}

/// An exclusive scan: rank i gets those of ranks 0 to i - 1, and rank 0 gets `identity`.
template <class Group, class Members, class T, class Op>
BELFRY_HD void exscan(BasicContext<Group> context, Members members, T* dest,
                      const detail::Same<T>* source, std::size_t count, Op /*op*/,
                      detail::Same<T> identity) {
  detail::scan_call<Op>(context, members, dest, source, count, &identity);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
