// Jacobi's method for Laplace's equation on a rectangle, in one persistent kernel. The PEs form a
// 2-D grid of teams and each owns a tile. The kernel exchanges halos, iterates and decides when to
// stop, with no help from the host.
//
//   belfry cc -O2 jacobi.hip -o jacobi
//   belfry run -n 6 ./jacobi --width 200 --height 150
//
// Neighbours meet only through signals, so one may be an iteration ahead. It cannot be two ahead,
// since it needs this PE's next edge first. So two halo buffers a side are enough.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include <rocshmem/rocshmem.hpp>

#include "example.hpp"

using namespace rocshmem;
using namespace example;

namespace {

constexpr int block_size = 128;

struct Problem {
  int width = 64;
  int height = 48;
  int iterations = 1000;
  int check_every = 10;
  int digits = 2;
  double tolerance = 0;

  /// The fixed boundary is at x = -1 and `width`, and y = -1 and `height`. The first guess is
  /// noise, so that a wrong halo shows at once.
  double initial(int x, int y) const {
    if (y < 0) return 1;
    if (x < 0 || x == width || y == height) return 0;
    return static_cast<double>(hash(x, y) % 1024) / 1024;
  }

  __host__ __device__ bool checks_after(int iteration) const {
    return iteration % check_every == 0 || iteration == iterations;
  }
};

/// Opposite sides differ in the lowest bit.
enum Side { west, east, north, south };
constexpr int sides = 4;

/// Cells that are `step` apart.
struct Line {
  int first;
  int step;
  int length;
};

/// A rectangle of cells, stored by rows inside a ring of ghost cells.
struct Tile {
  int left;
  int top;
  int width;
  int height;

  __host__ __device__ int pitch() const { return width + 2; }
  __host__ __device__ int at(int x, int y) const { return (y + 1) * pitch() + x + 1; }

  /// The outermost cells of a side, or with `outward` 1 the ghosts beyond them.
  __device__ Line edge(int side, int outward) const {
    if (side == west) return {at(-outward, 0), pitch(), height};
    if (side == east) return {at(width - 1 + outward, 0), pitch(), height};
    return {at(0, side == north ? -outward : height - 1 + outward), 1, width};
  }

  std::vector<double> initial_cells(const Problem& problem) const {
    std::vector<double> cells;
    for (int y = -1; y <= height; ++y) {
      for (int x = -1; x <= width; ++x) cells.push_back(problem.initial(left + x, top + y));
    }
    return cells;
  }

  /// Updates one cell, and gives how much it changed.
  __host__ __device__ double relax(const double* from, double* to, int cell) const {
    to[cell] = (from[cell - 1] + from[cell + 1] + from[cell - pitch()] + from[cell + pitch()]) / 4;
    return fabs(to[cell] - from[cell]);
  }
};

/// The symmetric memory of the exchange. Iteration i uses the buffers and signals of parity i % 2.
struct Halos {
  double* outgoing;        ///< [side][longest]
  double* incoming;        ///< [parity][side][longest]
  std::uint64_t* arrived;  ///< [parity][side]: the iteration
  int longest;
};

struct Outcome {
  int iterations;
  double change;  ///< The most that any PE's cell changed in the last one.
};

struct Solver {
  Problem problem;
  Tile tile;
  rocshmem_team_t row;
  rocshmem_team_t column;
  Halos halos;
  double* cells[2];  ///< Iteration i writes cells[i % 2].
  /// The bits of this PE's largest change. Those of doubles that are not negative order as they do.
  unsigned long long* change_bits;
  double* change;  ///< Symmetric: the PE's, its row's and the job's.
  int* lacks_contexts;
  Outcome* outcome;
};

/// One side's neighbour. A context that was made on a team takes ranks in that team, so the
/// neighbours are just one rank down and one up.
struct Link {
  rocshmem_ctx_t ctx;
  int rank;

  __device__ Link(const rocshmem_ctx_t* row_and_column, int side)
      : ctx(row_and_column[side / 2]), rank(rocshmem_ctx_my_pe(ctx) + (side % 2 == 0 ? -1 : 1)) {}
  __device__ bool exists() const { return rank >= 0 && rank < rocshmem_ctx_n_pes(ctx); }
};

/// A whole block calls this and the next.
__device__ void send_edge(const Solver& solver, const Link& link, int side, int iteration,
                          const double* cells) {
  const Halos& halos = solver.halos;
  // The last iteration's put may still be reading the buffer.
  if (threadIdx.x == 0) rocshmem_ctx_quiet(link.ctx);
  __syncthreads();

  const Line edge = solver.tile.edge(side, 0);
  double* packed = halos.outgoing + side * halos.longest;
  for (int i = threadIdx.x; i < edge.length; i += block_size) {
    packed[i] = cells[edge.first + i * edge.step];
  }
  __syncthreads();

  const int box = iteration % 2 * sides + (side ^ 1);
  rocshmem_ctx_double_put_signal_nbi_wg(link.ctx, halos.incoming + box * halos.longest, packed,
                                        edge.length, &halos.arrived[box], iteration,
                                        ROCSHMEM_SIGNAL_SET, link.rank);
}

__device__ void receive_ghosts(const Solver& solver, int side, int iteration, double* cells) {
  const Halos& halos = solver.halos;
  const int box = iteration % 2 * sides + side;
  if (threadIdx.x == 0) rocshmem_signal_wait_until(&halos.arrived[box], ROCSHMEM_CMP_EQ, iteration);
  __syncthreads();

  const Line ghosts = solver.tile.edge(side, 1);
  for (int i = threadIdx.x; i < ghosts.length; i += block_size) {
    cells[ghosts.first + i * ghosts.step] = halos.incoming[box * halos.longest + i];
  }
}

/// The grid updates the cells that need no ghost. Each thread gets its own largest change.
__device__ double relax_inside(const Tile& tile, const double* from, double* to) {
  if (tile.width < 3 || tile.height < 3) return 0;
  const int across = tile.width - 2;
  double change = 0;
  for (int i = thread_in_grid(); i < across * (tile.height - 2); i += threads_in_grid()) {
    change = fmax(change, tile.relax(from, to, tile.at(1 + i % across, 1 + i / across)));
  }
  return change;
}

/// The same for the other cells, each once even if the tile is one cell wide or high.
__device__ double relax_rim(const Tile& tile, const double* from, double* to) {
  double change = 0;
  const auto relax = [&](int x, int y) {
    change = fmax(change, tile.relax(from, to, tile.at(x, y)));
  };
  for (int x = thread_in_grid(); x < tile.width; x += threads_in_grid()) {
    relax(x, 0);
    if (tile.height > 1) relax(x, tile.height - 1);
  }
  for (int y = 1 + thread_in_grid(); y < tile.height - 1; y += threads_in_grid()) {
    relax(0, y);
    if (tile.width > 1) relax(tile.width - 1, y);
  }
  return change;
}

/// The largest `change` of any PE: over the grid, along the row, then down the column.
__device__ double largest_change(const Solver& solver, const rocshmem_ctx_t* contexts,
                                 double change) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  atomicMax(solver.change_bits, static_cast<unsigned long long>(__double_as_longlong(change)));
  grid.sync();
  // A team takes one caller from each PE.
  if (blockIdx.x == 0) {
    double* changes = solver.change;
    if (threadIdx.x == 0) {
      changes[0] = __longlong_as_double(static_cast<long long>(*solver.change_bits));
      *solver.change_bits = 0;
    }
    __syncthreads();
    rocshmem_ctx_double_max_reduce_wg(contexts[0], solver.row, changes + 1, changes, 1);
    rocshmem_ctx_double_max_reduce_wg(contexts[1], solver.column, changes + 2, changes + 1, 1);
    if (threadIdx.x == 0) solver.outcome->change = changes[2];
  }
  grid.sync();
  return solver.outcome->change;
}

__global__ void __launch_bounds__(block_size) solve(Solver solver) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const Problem& problem = solver.problem;

  // The first blocks share out the sides, each on contexts of its own.
  __shared__ rocshmem_ctx_t contexts[2];
  const bool communicates = blockIdx.x < sides;
  if (communicates && (rocshmem_wg_team_create_ctx(solver.row, 0, &contexts[0]) != 0 ||
                       rocshmem_wg_team_create_ctx(solver.column, 0, &contexts[1]) != 0)) {
    atomicExch(solver.lacks_contexts, 1);
  }
  grid.sync();
  if (*solver.lacks_contexts != 0) return;  // All blocks or none, or the rest would wait for ever.

  int iteration = 0;
  for (bool converged = false; !converged && iteration < problem.iterations;) {
    double* from = solver.cells[iteration % 2];
    ++iteration;
    double* to = solver.cells[iteration % 2];

    // Send on all sides before waiting on any, or two neighbours could wait for each other.
    for (int side = blockIdx.x; side < sides; side += gridDim.x) {
      const Link link(contexts, side);
      if (link.exists()) send_edge(solver, link, side, iteration, from);
    }
    double change = relax_inside(solver.tile, from, to);  // While the edges travel.
    for (int side = blockIdx.x; side < sides; side += gridDim.x) {
      if (Link(contexts, side).exists()) receive_ghosts(solver, side, iteration, from);
    }
    grid.sync();
    change = fmax(change, relax_rim(solver.tile, from, to));

    // Either way the grid meets, so the next iteration reads finished cells.
    if (problem.checks_after(iteration)) {
      converged = largest_change(solver, contexts, change) < problem.tolerance;
    } else {
      grid.sync();
    }
  }

  if (thread_in_grid() == 0) solver.outcome->iterations = iteration;
  if (communicates) {
    rocshmem_wg_ctx_destroy(&contexts[0]);
    rocshmem_wg_ctx_destroy(&contexts[1]);
  }
}

/// Solves the whole problem as one tile on the host. The arithmetic is the same, so the bits are.
Outcome solve_serially(const Problem& problem, const Tile& whole, std::vector<double>& cells) {
  cells = whole.initial_cells(problem);
  std::vector<double> next = cells;
  Outcome outcome{};
  while (outcome.iterations < problem.iterations) {
    outcome = {outcome.iterations + 1, 0};
    for (int y = 0; y < whole.height; ++y) {
      for (int x = 0; x < whole.width; ++x) {
        const double change = whole.relax(cells.data(), next.data(), whole.at(x, y));
        outcome.change = std::max(outcome.change, change);
      }
    }
    cells.swap(next);
    if (problem.checks_after(outcome.iterations) && outcome.change < problem.tolerance) break;
  }
  return outcome;
}

long count_differences(const Solver& solver, const Outcome& outcome) {
  const Tile& tile = solver.tile;
  const Tile whole{0, 0, solver.problem.width, solver.problem.height};
  std::vector<double> expected;
  const Outcome serial = solve_serially(solver.problem, whole, expected);
  const std::vector<double> got =
      fetch(solver.cells[outcome.iterations % 2], tile.at(tile.width, tile.height));

  long differences = (outcome.iterations != serial.iterations) + (outcome.change != serial.change);
  for (int y = 0; y < tile.height; ++y) {
    for (int x = 0; x < tile.width; ++x) {
      differences += got[tile.at(x, y)] != expected[whole.at(tile.left + x, tile.top + y)];
    }
  }
  return differences;
}

/// The start and length of this PE's part of `cells`, when its team shares them evenly.
std::pair<int, int> my_share(int cells, rocshmem_team_t team) {
  const int rank = rocshmem_team_my_pe(team);
  const int members = rocshmem_team_n_pes(team);
  const int first = cells * rank / members;
  return {first, cells * (rank + 1) / members - first};
}

/// A grid barrier needs every block on the GPU at once, which a cooperative launch ensures.
void launch(Solver& solver, int blocks) {
  void* arguments[] = {&solver};
  const hipError_t status =
      hipLaunchCooperativeKernel(solve, dim3(blocks), dim3(block_size), arguments, 0, nullptr);
  if (status == hipErrorCooperativeLaunchTooLarge) fail("the GPU is too small; lower --blocks", 2);
  check(status);
}

long run(const Problem& problem, int columns, int blocks) {
  Solver solver{};
  solver.problem = problem;
  require(rocshmem_team_split_2d(ROCSHMEM_TEAM_WORLD, columns, nullptr, 0, &solver.row, nullptr, 0,
                                 &solver.column) == 0,
          "there is no room for two teams; raise ROCSHMEM_MAX_NUM_TEAMS");
  const auto [left, width] = my_share(problem.width, solver.row);
  const auto [top, height] = my_share(problem.height, solver.column);
  solver.tile = {left, top, width, height};

  Arrays arrays;
  // Tiles differ in size, but symmetric arrays must not.
  const auto longest = static_cast<int>(over_pes(std::max(width, height)).most);
  solver.halos = {arrays.symmetric<double>(sides * longest),
                  arrays.symmetric<double>(2 * sides * longest),
                  arrays.symmetric<std::uint64_t>(2 * sides), longest};
  solver.change = arrays.symmetric<double>(3);
  solver.change_bits = arrays.local<unsigned long long>(1);
  solver.lacks_contexts = arrays.local<int>(1);
  solver.outcome = arrays.local<Outcome>(1);
  const std::vector<double> initial = solver.tile.initial_cells(problem);
  for (double*& cells : solver.cells) {
    cells = arrays.local<double>(initial.size());
    check(hipMemcpy(cells, initial.data(), initial.size() * sizeof(double), hipMemcpyDefault));
  }

  launch(solver, blocks);
  if (fetch(solver.lacks_contexts, 1)[0] != 0) {
    fail("the kernel needs up to 8 contexts; raise ROCSHMEM_MAX_NUM_CONTEXTS", 2);
  }
  const Outcome outcome = fetch(solver.outcome, 1)[0];
  if (rocshmem_my_pe() == 0) {
    std::printf("jacobi on %d x %d PEs: %d x %d cells, %s after %d iterations, last change %.3g\n",
                columns, rocshmem_team_n_pes(solver.column), problem.width, problem.height,
                outcome.change < problem.tolerance ? "converged" : "stopped", outcome.iterations,
                outcome.change);
  }
  rocshmem_team_destroy(solver.row);
  rocshmem_team_destroy(solver.column);
  return count_differences(solver, outcome);
}

/// The divisor of `pes` that makes the squarest grid.
int squarest_columns(int pes) {
  int columns = 1;
  while (columns * columns < pes || pes % columns != 0) ++columns;
  return columns;
}

}  // namespace

int main(int argc, char** argv) {
  Problem problem;
  int columns = 0;
  int blocks = 4;
  start(argc, argv,
        {{"--width", &problem.width, 1, 32768, "cells across the whole problem"},
         {"--height", &problem.height, 1, 32768, "cells down it"},
         {"--iterations", &problem.iterations, 1, 100'000'000, "the most iterations"},
         {"--digits", &problem.digits, 0, 15, "stop when no cell changes by 10^-digits"},
         {"--check-every", &problem.check_every, 1, 1'000'000, "iterations between tests of that"},
         {"--columns", &columns, 0, 32768, "PEs across, or 0 for the squarest grid"},
         {"--blocks", &blocks, 1, 1024, "blocks in the kernel"}});
  problem.tolerance = std::pow(10.0, -problem.digits);
  const int pes = rocshmem_n_pes();
  if (columns == 0) columns = squarest_columns(pes);
  require(pes % columns == 0, "--columns must divide the " + std::to_string(pes) + " PEs");
  require(problem.width >= columns && problem.height >= pes / columns,
          "each PE needs a cell: --width must be at least " + std::to_string(columns) +
              " and --height at least " + std::to_string(pes / columns));
  return finish(run(problem, columns, blocks));
}
