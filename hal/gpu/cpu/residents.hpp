// The list of a process's running kernels and of their resident blocks, for those who look at lanes
// from outside: survey.cpp, and gdb through debugger_layout.cpp.
#pragma once

#include <pthread.h>

#include <cstdint>

namespace belfry::hal::executor {

struct Block;
class Machine;

/// One kernel's entry. Only the kernel's own thread changes its blocks, and the list is whole
/// wherever a signal or a debugger may stop that thread.
struct Residents {
  Residents(const Machine* owner, std::uint64_t blocks, std::uint64_t threads);
  ~Residents();
  Residents(const Residents&) = delete;
  Residents& operator=(const Residents&) = delete;

  void add(Block& block);
  static void remove(Block& block);

  Residents* next = nullptr;
  Block* first = nullptr;  ///< The newest.
  const Machine* machine;  ///< Null: the process's own.
  pthread_t thread = pthread_self();
  std::uint64_t blocks_in_grid;
  std::uint64_t threads_in_block;
  std::uint64_t blocks_started = 0;
};

/// While one lives, no kernel starts or ends.
class RunningKernels {
 public:
  RunningKernels();
  ~RunningKernels();
  RunningKernels(const RunningKernels&) = delete;
  RunningKernels& operator=(const RunningKernels&) = delete;

  /// The newest. The plain name is for belfry_gdb.py.
  static Residents* first asm("belfry_running_kernels");
};

/// The process's first kernel calls `action` on its own thread before it starts.
void before_first_kernel(void (*action)());

}  // namespace belfry::hal::executor
