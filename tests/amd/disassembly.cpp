#include "tests/amd/disassembly.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "tests/support/process.hpp"

namespace belfry::test {
namespace {

std::istringstream output_of(const std::vector<std::string>& command, std::string input = {}) {
  const ProcessResult result = run_process(command, {.input = std::move(input)});
  if (result.status != 0) {
    throw std::runtime_error(
        fmt::format("{} exited with {}: {}", command.front(), result.status, result.err));
  }
  return std::istringstream(result.out);
}

std::uint64_t hex(const std::string& text) { return std::stoull(text, nullptr, 16); }

/// Calls and long jumps go through a register: s_getpc_b64, then s_add_u32 of the distance.
std::optional<std::uint64_t> computed_target(const std::vector<Instruction>& before,
                                             const std::string& jump) {
  const std::string registers = jump.substr(jump.rfind(' '));
  for (std::size_t i = before.size(); i-- > 1;) {
    if (before[i - 1].text != "s_getpc_b64" + registers) continue;
    const std::string distance = before[i].text.substr(before[i].text.rfind(' '));
    return before[i].address + static_cast<std::int32_t>(std::stoll(distance, nullptr, 0));
  }
  return std::nullopt;
}

/// Reads lines like `ADDRESS <name>:` and `\ttext // ADDRESS: ENCODING <name+0xOFFSET>`.
std::vector<Function> parse(std::istringstream listing) {
  std::vector<Function> functions;
  for (std::string line; std::getline(listing, line);) {
    if (line.ends_with(">:")) {
      const std::size_t name = line.find('<') + 1;
      functions.push_back({line.substr(name, line.size() - 2 - name), {}});
    }
    const std::size_t comment = line.find("// ");
    if (!line.starts_with('\t') || comment == std::string::npos) continue;
    std::vector<Instruction>& code = functions.back().code;
    Instruction next{.address = hex(line.substr(comment + 3)),
                     .text = line.substr(1, line.find_last_not_of(' ', comment - 1)),
                     .target = {}};
    if (next.text.starts_with("s_branch") || next.text.starts_with("s_cbranch")) {
      const auto words =
          static_cast<std::int16_t>(std::stoi(next.text.substr(next.text.find(' '))));
      next.target = next.address + 4 + 4 * std::int64_t{words};
    } else if (next.is_call() || next.text.starts_with("s_setpc")) {
      next.target = computed_target(code, next.text);
    }
    code.push_back(std::move(next));
  }
  return functions;
}

/// A line table names only the innermost function, so this asks for every inlined frame.
void name_stores(const std::string& object, std::vector<Function>& functions) {
  const std::map<std::string, QueueStore> writers{{"write_segment", QueueStore::segment},
                                                  {"write_dbrec", QueueStore::dbrec},
                                                  {"write_doorbell", QueueStore::doorbell}};
  std::vector<Instruction*> stores;
  std::string addresses;
  for (Function& function : functions) {
    for (Instruction& instruction : function.code) {
      if (instruction.text.starts_with("flat_store") ||
          instruction.text.starts_with("global_store")) {
        stores.push_back(&instruction);
        addresses += fmt::format("{:#x}\n", instruction.address);
      }
    }
  }
  std::istringstream frames =
      output_of({"llvm-symbolizer-19", "--functions=short", "--obj", object}, addresses);
  for (Instruction* store : stores) {
    for (std::string line; std::getline(frames, line) && !line.empty();) {
      if (const auto writer = writers.find(line); writer != writers.end()) {
        store->store = writer->second;
      }
    }
  }
}

}  // namespace

std::vector<Function> disassemble(const std::string& program, const std::string& architecture) {
  const std::string bundle = architecture + ".bundle";
  const std::string object = architecture + ".elf";
  output_of({"llvm-objcopy-19", "-O", "binary", "--only-section=.hip_fatbin", program, bundle});
  output_of({"clang-offload-bundler-19", "--unbundle", "--type=o", "--input=" + bundle,
             "--targets=hipv4-amdgcn-amd-amdhsa--" + architecture, "--output=" + object});
  std::vector<Function> functions = parse(output_of({"llvm-objdump-19", "-d", object}));
  name_stores(object, functions);
  return functions;
}

std::vector<std::string> kernel_metadata(const std::string& architecture) {
  REQUIRE(programs().contains(architecture));
  std::istringstream notes = output_of({"llvm-readelf-19", "--notes", architecture + ".elf"});
  std::vector<std::string> kernels;
  for (std::string line; std::getline(notes, line) && !line.starts_with("amdhsa.target");) {
    if (line.starts_with("  - ")) kernels.emplace_back();
    if (!kernels.empty()) kernels.back() += line + '\n';
  }
  return kernels;
}

const Function& named(const std::vector<Function>& functions, const std::string& name) {
  const auto found = std::ranges::find(functions, name, &Function::name);
  REQUIRE(found != functions.end());
  return *found;
}

const std::map<std::string, std::vector<Function>>& programs() {
  static const auto all = [] {
    std::map<std::string, std::vector<Function>> by_architecture;
    std::istringstream names(AMD_ARCHITECTURES);
    for (std::string name; names >> name;) by_architecture[name] = disassemble(AMD_KERNELS, name);
    return by_architecture;
  }();
  REQUIRE(!all.empty());
  return all;
}

}  // namespace belfry::test
