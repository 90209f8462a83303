// The AMD machine code inside a program, as LLVM's tools show it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace belfry::test {

/// Which of hal/barriers.hpp's functions a store was inlined from.
enum class QueueStore : std::uint8_t { none, segment, dbrec, doorbell };

struct Instruction {
  std::uint64_t address = 0;
  std::string text;
  /// Where it may jump or what it calls, if that is a constant.
  std::optional<std::uint64_t> target;
  QueueStore store = QueueStore::none;

  [[nodiscard]] bool is_call() const { return text.starts_with("s_swappc"); }
  [[nodiscard]] bool falls_through() const {
    return !text.starts_with("s_branch") && !text.starts_with("s_setpc") &&
           !text.starts_with("s_endpgm");
  }
};

struct Function {
  std::string name;
  std::vector<Instruction> code;
};

/// `program` must have line tables. Leaves its working files in the current directory.
std::vector<Function> disassemble(const std::string& program, const std::string& architecture);

/// The code of kernels.hip, by architecture.
const std::map<std::string, std::vector<Function>>& programs();
/// What the code object of kernels.hip tells the runtime about each kernel, as YAML.
std::vector<std::string> kernel_metadata(const std::string& architecture);
const Function& named(const std::vector<Function>& functions, const std::string& name);

}  // namespace belfry::test
