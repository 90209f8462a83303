// What keeps a program clear of faults in AMD's compiler and runtime.
#include <doctest/doctest.h>

#include <set>
#include <string>

#include "tests/amd/disassembly.hpp"

namespace belfry::test::workarounds_test {
namespace {

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

TEST_CASE("the kernel that runs at start-up makes HIP set up its heap, and needs no host calls") {
  for (const auto& program : programs()) {
    INFO(program.first);
    int found = 0;
    for (const std::string& kernel : kernel_metadata(program.first)) {
      if (!has(kernel, "memory_kernel")) continue;
      ++found;
      CHECK(has(kernel, "hidden_heap_v1"));
      CHECK_FALSE(has(kernel, "hidden_hostcall_buffer"));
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

}  // namespace
}  // namespace belfry::test::workarounds_test
