#include "src/cli/cc/checking.hpp"

#include <filesystem>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/installation.hpp"

namespace belfry::cli::driver {

void require_checkable(const Request& request) {
  if (!request.check) return;
  if (request.gpu != Gpu::cpu) {
    throw Error("--check runs kernels on the CPU executor; drop --gpu, or give --gpu cpu");
  }
  Words flags = request.words(Flag::Use::everywhere);
  append(flags, installation().sanitizer_flags);
  for (const std::string& flag : flags) {
    const auto has = [&](const char* name) { return flag.find(name) != std::string::npos; };
    if (flag.starts_with("-fsanitize=") && (has("address") || has("thread") || has("memory"))) {
      throw Error("--check cannot be combined with " + flag + "; make a separate build for each");
    }
  }
}

Words checked_compile_flags(const std::string& compiler) {
  // A call that is merged with another, or made a jump, would lose its line. With DWARF 5,
  // addr2line 2.40 names the wrong file for the first that a unit includes.
  Words words{"-gdwarf-4", "-fsanitize=thread", "-fno-builtin", "-fno-optimize-sibling-calls"};
  if (std::filesystem::path(compiler).filename().string().find("clang") != std::string::npos) {
    append(words, {"-mllvm", "-tsan-distinguish-volatile", "-mllvm",
                   "-tsan-instrument-read-before-write", "-mllvm", "-enable-tail-merge=false"});
  } else {
    append(words, {"-Wno-tsan", "--param=tsan-distinguish-volatile=1",
                   "--param=tsan-instrument-func-entry-exit=0", "-fno-crossjumping",
                   "-fno-tree-tail-merge", "-fno-ipa-icf"});
  }
  return words;
}

Words checked_preprocessor_flags() {
  return {"-U_FORTIFY_SOURCE", "-include", "belfry/sim/check_prelude.h"};
}

Words checked_link_arguments() {
  std::string wraps = "-Wl";
  for (const char* name : {"GOMP_parallel",
                           "GOMP_parallel_sections",
                           "GOMP_parallel_loop_maybe_nonmonotonic_runtime",
                           "GOMP_parallel_loop_dynamic",
                           "GOMP_parallel_loop_guided",
                           "GOMP_parallel_loop_nonmonotonic_dynamic",
                           "GOMP_parallel_loop_nonmonotonic_guided",
                           "GOMP_barrier",
                           "GOMP_loop_end",
                           "GOMP_sections_end",
                           "GOMP_critical_start",
                           "GOMP_critical_end",
                           "GOMP_atomic_start",
                           "GOMP_atomic_end",
                           "GOMP_ordered_start",
                           "GOMP_ordered_end",
                           "GOMP_critical_name_start",
                           "GOMP_critical_name_end",
                           "omp_set_lock",
                           "omp_unset_lock",
                           "omp_set_nest_lock",
                           "omp_unset_nest_lock",
                           "omp_test_lock",
                           "omp_test_nest_lock",
                           "GOMP_task",
                           "GOMP_taskloop",
                           "GOMP_taskloop_ull",
                           "GOMP_taskwait",
                           "GOMP_taskwait_depend",
                           "GOMP_taskgroup_start",
                           "GOMP_taskgroup_end",
                           "omp_get_thread_num",
                           "__cxa_guard_acquire",
                           "__cxa_guard_release"}) {
    wraps += std::string(",--wrap=") + name;
  }
  // The library, which comes later, needs these whether or not the program does.
  return {wraps, "-Wl,-u,__wrap___cxa_guard_acquire", installation().check_hooks};
}

}  // namespace belfry::cli::driver
