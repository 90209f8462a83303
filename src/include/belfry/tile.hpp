// Transfers and collectives on tiles, which are boxes cut from arrays of several dimensions. They
// are for kernels and host threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/collectives.hpp>
#include <belfry/detail/collectives/tiles.hpp>
#include <belfry/detail/planes.hpp>

namespace belfry {

/// Where a tile lies. Its element (i, j, ...) is `first[i * strides[0] + j * strides[1] + ...]`.
template <class T, int Dims>
struct Tile {
  T* first;
  std::ptrdiff_t strides[Dims];
};

/// How many elements a tile has in each dimension.
template <int Dims>
struct TileShape {
  std::ptrdiff_t extents[Dims];
};

namespace detail {
inline namespace BELFRY_PLATFORM {

template <class Remote, class Local, int Dims>
BELFRY_INLINE Planes<Dims> planes_of(const SideState& side, const Tile<Remote, Dims>& remote,
                                     const Tile<Local, Dims>& local, const TileShape<Dims>& shape) {
  static_assert(std::is_same_v<const Remote, const Local>, "both tiles must have one element type");
  return Planes<Dims>(side, remote.first, remote.strides, local.first, local.strides,
                      shape.extents);
}

template <Direction D, class Group, class Remote, class Local, int Dims>
BELFRY_HD void transfer_tile(const ContextState& context, const Tile<Remote, Dims>& remote,
                             const Tile<Local, Dims>& local, const TileShape<Dims>& shape,
                             int rank) {
  static_assert(!std::is_const_v<std::conditional_t<D == Direction::put, Remote, Local>>,
                "the destination must not be const");
  if (Group::rank() == 0) count(context, D == Direction::put ? Operation::put : Operation::get);
  world_pe(context, rank);  // An empty tile has no plane that would check it.
  planes_of(*context.side, remote, local, shape).for_each([&](const StridedBlocks& blocks) {
    transfer_announced<D, Group>(context, blocks, rank);
  });
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail

inline namespace BELFRY_PLATFORM {

// These copy each element of `source` to the same place in `dest`, and are otherwise as the
// context's put() and get(). `Source` is `T` or `const T`.

template <class Group, class T, class Source, int Dims>
BELFRY_HD void tile_put(BasicContext<Group> context, const Tile<T, Dims>& dest,
                        const Tile<Source, Dims>& source, const TileShape<Dims>& shape, int pe) {
  detail::transfer_tile<detail::Direction::put, Group>(context.state(), dest, source, shape, pe);
}

template <class Group, class T, class Source, int Dims>
BELFRY_HD void tile_get(BasicContext<Group> context, const Tile<T, Dims>& dest,
                        const Tile<Source, Dims>& source, const TileShape<Dims>& shape, int pe) {
  detail::transfer_tile<detail::Direction::get, Group>(context.state(), source, dest, shape, pe);
}

// Collectives. `source` is symmetric, with the same strides on every member. `dest` may be any
// memory. They wait for every member, unless the tile is empty.

/// Stacks the members' sources along dimension 0 of every `dest`, in order of rank.
template <class Group, class T, class Source, int Dims>
BELFRY_HD void tile_allgather(BasicContext<Group> context, Team team, const Tile<T, Dims>& dest,
                              const Tile<Source, Dims>& source, const TileShape<Dims>& shape) {
  const auto planes = detail::planes_of(*context.state().side, source, dest, shape);
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), team, detail::CollectiveKind::tile_allgather,
                                   planes.bytes());
  });
  detail::Collective collective = detail::join(context, team);
  if (planes.bytes() == 0) return;
  const std::uint64_t step = sizeof(T) * shape.extents[0] * dest.strides[0];
  detail::announce_tiles(planes, /*reads=*/true, collective.size(), step);
  detail::meet<Group>(collective);
  for (int i = 0; i < collective.size(); ++i) {
    detail::fetch_tile<Group>(collective, planes, collective.ahead(i), collective.ahead(i) * step);
  }
  detail::complete_and_meet<Group>(collective);
}

/// Copies the `source` of rank `root` to the other members' `dest`.
template <class Group, class T, class Source, int Dims>
BELFRY_HD void tile_broadcast(BasicContext<Group> context, Team team, const Tile<T, Dims>& dest,
                              const Tile<Source, Dims>& source, const TileShape<Dims>& shape,
                              int root) {
  const auto planes = detail::planes_of(*context.state().side, source, dest, shape);
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), team, detail::CollectiveKind::tile_broadcast,
                                   planes.bytes(), root);
  });
  detail::Collective collective = detail::join(context, team);
  detail::require_root(collective, root);
  if (planes.bytes() == 0) return;
  const bool is_root = collective.rank == root;
  detail::announce_tiles(planes, /*reads=*/is_root, is_root ? 0 : 1);
  detail::meet<Group>(collective);
  if (!is_root) detail::fetch_tile<Group>(collective, planes, root);
  detail::complete_and_meet<Group>(collective);
}

/// Combines the members' sources element by element, into the `dest` of rank `root` alone. That may
/// be its `source`. `Op` is as for reduce().
template <class Group, class T, class Source, int Dims, class Op>
BELFRY_HD void tile_reduce(BasicContext<Group> context, Team team, const Tile<T, Dims>& dest,
                           const Tile<Source, Dims>& source, const TileShape<Dims>& shape, int root,
                           Op /*op*/) {
  static_assert(2 * sizeof(T) <= detail::TeamMemory::work_bytes,
                "reductions of tiles take elements of up to 2048 bytes");
  const auto planes = detail::planes_of(*context.state().side, source, dest, shape);
  const hal::Announced call(Group::callers, [&] {
    return detail::collective_call(context.state(), team, detail::CollectiveKind::tile_reduce,
                                   planes.bytes(), root, detail::operator_number<Op>);
  });
  detail::Collective collective = detail::join(context, team);
  detail::require_root(collective, root);
  if (planes.bytes() == 0) return;
  const bool is_root = collective.rank == root;
  detail::announce_tiles(planes, /*reads=*/true, is_root ? 1 : 0);
  detail::meet<Group>(collective);
  if (is_root) {
    planes.for_each([&](const detail::StridedBlocks& blocks) {
      detail::reduce_blocks<Group>(collective, detail::arithmetic_of<T, Op>(), blocks);
    });
  }
  detail::meet<Group>(collective);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
