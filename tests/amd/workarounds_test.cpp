// What keeps a program clear of faults in AMD's compiler and runtime.
#include <doctest/doctest.h>

#include <set>
#include <string>

#include "tests/amd/disassembly.hpp"
#include "tests/cli/jobs.hpp"

namespace belfry::test::workarounds_test {
namespace {

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

TEST_CASE("the host's kernel makes HIP set up its heap, and needs no host calls or shared memory") {
  for (const auto& program : programs()) {
    INFO(program.first);
    int found = 0;
    for (const std::string& kernel : kernel_metadata(program.first)) {
      if (!has(kernel, "memory_kernel")) continue;
      ++found;
      CHECK(has(kernel, "hidden_heap_v1"));
      CHECK_FALSE(has(kernel, "hidden_hostcall_buffer"));
      CHECK(has(kernel, ".group_segment_fixed_size: 0\n"));
    }
    CHECK(found == 1);
  }
}

/// The register of `v_writelane_b32 v7, s4, 0`, or of `scratch_store_dword off, v7, s33`.
std::string first_vector_register(const std::string& text) {
  const std::size_t start = text.find(" v") + 1;
  return text.substr(start, text.find(',', start) - start);
}

TEST_CASE("with clang 19, spilt scalar registers go on to memory") {
  for (const auto& program : programs()) {
    INFO(program.first);
    int spills = 0;
    std::set<std::string> kept;  // Written, and not stored before the next branch.
    std::set<std::string> written;
    for (const Instruction& instruction : named(program.second, "spilling_kernel").code) {
      const std::string& text = instruction.text;
      if (text.starts_with("v_writelane")) {
        ++spills;
        written.insert(first_vector_register(text));
      } else if (text.starts_with("scratch_store") || text.starts_with("buffer_store")) {
        written.erase(first_vector_register(text));
      } else if (instruction.target || !instruction.falls_through()) {
        kept.merge(written);
      }
    }
    CHECK(spills > 0);
    CHECK(kept.empty());
  }
}

/// Preprocesses a header of Belfry's as a user's own clang 19 would, with a package's flags.
ProcessResult preprocess_with(const std::string& package) {
  const std::string search = "PKG_CONFIG_PATH=" PACKAGE_FILES;
  const ProcessResult flags = run_process({"env", search, "pkg-config", "--cflags", package});
  REQUIRE_MESSAGE(flags.status == 0, flags.err);
  return run_process(
      split("clang++-19 -x hip --offload-arch=gfx90a --offload-device-only --rocm-path=/usr "
            "-nogpulib -v -E -o /dev/null",
            ' ') +
      Words{"-I" SOURCE_TREE "/src/include",
            SOURCE_TREE "/hal/include/belfry/hal/base/platform.hpp"} +
      split(flags.out.substr(0, flags.out.find_last_not_of(" \n") + 1), ' '));
}

TEST_CASE("clang 19 is refused without the option for spills, which pkg-config's belfry-hip has") {
  const ProcessResult refused = preprocess_with("belfry");
  CHECK(refused.status != 0);
  CHECK_MESSAGE(has(refused.err, "pkg-config's flags for belfry-hip"), refused.err);
  const ProcessResult taken = preprocess_with("belfry-hip");
  CHECK_MESSAGE(taken.status == 0, taken.err);
  CHECK(has(taken.err, "-mllvm -amdgpu-spill-sgpr-to-vgpr=0"));
}

}  // namespace
}  // namespace belfry::test::workarounds_test
