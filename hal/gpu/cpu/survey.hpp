// Where the lanes of a process's running kernels are, in groups. A survey holds no addresses, so
// another process can put it into words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/symbols.hpp"

namespace belfry::hal::executor {

class Machine;

/// A set of block or thread numbers.
struct NumberSet {
  std::map<std::uint64_t, std::uint64_t> runs;  ///< First to last. No two touch.

  void add(std::uint64_t first, std::uint64_t last);
};

enum class LaneState : std::uint8_t {
  runnable,  ///< Running, pre-empted or polling.
  unstarted,
  wave_operation,
  block_barrier,
  named_barrier,
  grid_barrier,
};

/// Lanes in one state, with one call stack.
struct LaneGroup {
  LaneState state = LaneState::runnable;
  std::uint64_t lanes = 0;
  NumberSet blocks;
  NumberSet threads;
  std::vector<CodePlace> stack;
};

struct KernelSurvey {
  std::uint64_t blocks_in_grid = 0;
  std::uint64_t threads_in_block = 0;
  std::uint64_t blocks_started = 0;
  bool stopped = false;  ///< False: its thread would not stop, so it has no groups.
  std::uint64_t lanes_left_out = 0;
  std::vector<LaneGroup> groups;
};

using Survey = std::vector<KernelSurvey>;

/// Stops each kernel's thread for a moment, with SIGURG. Any thread may call it. If `machine` is
/// not null, only its kernels are surveyed.
Survey survey_lanes(const Machine* machine = nullptr);

// The rest is in survey_text.cpp.

/// Leaves out groups if that is needed to fit in `most_bytes`.
std::string encode(Survey survey, std::size_t most_bytes);
/// Gives as many kernels as are whole.
Survey decode_survey(std::string_view text);

/// A bounded text for each survey, in indented lines. It is empty if no kernel was running.
std::vector<std::string> describe(const std::vector<Survey>& surveys);

}  // namespace belfry::hal::executor
