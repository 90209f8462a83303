// PCIe has add, swap and compare-swap. Any other atomic on host memory loses updates.
#include <doctest/doctest.h>

#include <set>
#include <string>

#include "tests/amd/disassembly.hpp"

namespace belfry::test::atomics_test {
namespace {

/// The operations of a kernel's atomic instructions: `add` for `flat_atomic_add_x2`.
std::set<std::string> atomics_in(const std::vector<Function>& functions, const std::string& name) {
  const std::string mark = "_atomic_";
  std::set<std::string> operations;
  for (const Instruction& instruction : named(functions, name).code) {
    const std::size_t at = instruction.text.find(mark);
    if (at == std::string::npos) continue;
    const std::string rest = instruction.text.substr(at + mark.size());
    operations.insert(rest.substr(0, rest.find_first_of("_ ")));
  }
  return operations;
}

TEST_CASE("atomics on the heap use only the operations that PCIe has") {
  for (const auto& program : programs()) {
    INFO(program.first);
    CHECK(atomics_in(program.second, "heap_atomics_kernel") ==
          std::set<std::string>{"add", "cmpswap", "swap"});
    CHECK(atomics_in(program.second, "device_or_kernel") == std::set<std::string>{"or"});
  }
}

}  // namespace
}  // namespace belfry::test::atomics_test
