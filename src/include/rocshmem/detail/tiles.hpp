// rocSHMEM's names for transfers and collectives on tiles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/tile.hpp>
#include <rocshmem/detail/generate.hpp>

namespace rocshmem::detail {
inline namespace BELFRY_PLATFORM {

/// The part of a tensor from `start` on.
BELFRY_ANY_TYPES
template <class Tensor, class Coord>
BELFRY_HD auto tile_of(Tensor tensor, Coord start) {
  using Element = std::remove_pointer_t<decltype(tensor.data_handle())>;
  belfry::Tile<std::conditional_t<std::is_void_v<Element>, typename Tensor::element_type, Element>,
               Tensor::ndim>
      tile{};
  tile.first = static_cast<decltype(tile.first)>(tensor.data_handle());
  for (int d = 0; d < static_cast<int>(Tensor::ndim); ++d) {
    tile.strides[d] = static_cast<std::ptrdiff_t>(tensor.stride(d));
    tile.first += static_cast<std::ptrdiff_t>(start.get(d)) * tile.strides[d];
  }
  return tile;
}

BELFRY_ANY_TYPES
template <int Dims, class Coord>
BELFRY_HD belfry::TileShape<Dims> shape_of(Coord start, Coord boundary) {
  belfry::TileShape<Dims> shape{};
  for (int d = 0; d < Dims; ++d) {
    shape.extents[d] =
        static_cast<std::ptrdiff_t>(boundary.get(d)) - static_cast<std::ptrdiff_t>(start.get(d));
  }
  return shape;
}

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem::detail

namespace rocshmem {
inline namespace BELFRY_PLATFORM {

// A tensor has `element_type`, `ndim`, `data_handle()` and `stride(int)`, and a Coord `get(int)`.
// The tile is from `start` up to `boundary` in both tensors.

/// `before` are the parameters ahead of the tensors and `after` those behind `boundary`, each with
/// its comma. `leading` and `trailing` are the arguments of belfry::FUNCTION around the tiles.
#define BELFRY_TILE_FUNCTION(name, function, before, leading, after, trailing)              \
  template <class Dest, class Source, class Coord>                                          \
  BELFRY_HD int name(BELFRY_UNPARENTHESIZE before Dest dest, Source source, Coord start,    \
                     Coord boundary, BELFRY_UNPARENTHESIZE after std::uint64_t /*flags*/) { \
    belfry::function(BELFRY_UNPARENTHESIZE leading, detail::tile_of(dest, start),           \
                     detail::tile_of(source, start),                                        \
                     detail::shape_of<Source::ndim>(start, boundary)                        \
                         BELFRY_UNPARENTHESIZE trailing);                                   \
    return ROCSHMEM_SUCCESS;                                                                \
  }

#define BELFRY_TILE_TRANSFER(name, group, function)                                               \
  BELFRY_TILE_FUNCTION(rocshmem_##name, function, (), (BelfryApi::context().group()), (int pe, ), \
                       (, pe))                                                                    \
  BELFRY_TILE_FUNCTION(rocshmem_ctx_##name, function, (rocshmem_ctx_t ctx, ),                     \
                       (BelfryApi::context(ctx).group()), (int pe, ), (, pe))

#define BELFRY_TILE_COLLECTIVE(name, group, function, after, trailing)                         \
  BELFRY_TILE_FUNCTION(rocshmem_##name, function, (rocshmem_team_t team, ),                    \
                       (BelfryApi::context().group(), BelfryApi::team(team)), after, trailing) \
  BELFRY_TILE_FUNCTION(rocshmem_ctx_##name, function,                                          \
                       (rocshmem_ctx_t ctx, rocshmem_team_t team, ),                           \
                       (BelfryApi::context(ctx).group(), BelfryApi::team(team)), after, trailing)

#define BELFRY_TILE_REDUCTION(name, group, Op) \
  BELFRY_TILE_COLLECTIVE(name, group, tile_reduce, (int root, ), (, root, belfry::op::Op{}))

#define BELFRY_TILE_CALLS(suffix, group)                                                        \
  BELFRY_TILE_TRANSFER(tile_put##suffix, group, tile_put)                                       \
  BELFRY_TILE_TRANSFER(tile_get##suffix, group, tile_get)                                       \
  BELFRY_TILE_COLLECTIVE(tile_allgather##suffix, group, tile_allgather, (), ())                 \
  BELFRY_TILE_COLLECTIVE(tile_broadcast##suffix, group, tile_broadcast, (int root, ), (, root)) \
  BELFRY_TILE_REDUCTION(tile_sum_reduce##suffix, group, Sum)                                    \
  BELFRY_TILE_REDUCTION(tile_min_reduce##suffix, group, Min)                                    \
  BELFRY_TILE_REDUCTION(tile_max_reduce##suffix, group, Max)

BELFRY_TILE_CALLS(, thread)
BELFRY_TILE_CALLS(_wave, wave)
BELFRY_TILE_CALLS(_wg, work_group)

// Each collective is complete on return, so these only check the team.
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD int, rocshmem_tile_collective_wait,
                         (rocshmem_team_t team, std::uint64_t /*flags*/), {
                           return detail::status_of(
                               BelfryApi::context().n_pes(BelfryApi::team(team)) > 0);
                         })
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD int, rocshmem_ctx_tile_collective_wait,
                         (rocshmem_ctx_t ctx, rocshmem_team_t team, std::uint64_t /*flags*/), {
                           return detail::status_of(
                               BelfryApi::context(ctx).n_pes(BelfryApi::team(team)) > 0);
                         })

#undef BELFRY_TILE_FUNCTION
#undef BELFRY_TILE_TRANSFER
#undef BELFRY_TILE_COLLECTIVE
#undef BELFRY_TILE_REDUCTION
#undef BELFRY_TILE_CALLS

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
