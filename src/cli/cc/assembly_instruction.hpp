// The instructions of an asm statement, and what their translation into C++ is built from. That C++
// calls operand N `belfry_N`, and has the namespace aliases `belfry_hal` and `belfry_asm`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace belfry::cli::driver::assembly {

/// One of the C++ expressions after the statement's text.
struct Operand {
  std::string name;
  std::string constraint;
  bool is_output = false;

  [[nodiscard]] bool is_memory() const { return constraint.find('m') != std::string::npos; }
  /// Whether its constraint names a class of AMD's or PTX's registers.
  [[nodiscard]] bool is_gpu_register() const {
    return constraint.find_first_of("vsalhfd") != std::string::npos;
  }
};
using Operands = std::vector<Operand>;

/// The output whose register an input such as `"0"(x)` shares.
std::optional<std::size_t> tied_output(const Operand& input, const Operands& operands);

enum class Dialect : std::uint8_t { ptx, amd };

struct Instruction {
  Dialect dialect = Dialect::ptx;
  std::string opcode;
  /// PTX's predicate, such as `@p`.
  std::string guard;
  /// Operands are `%N` here, however the text named them. AMD's modifiers come last.
  std::vector<std::string> arguments;

  /// Whether no CPU has such an opcode.
  [[nodiscard]] bool is_for_gpu() const;
};

/// Leaves out comments, PTX's braces and its declarations of registers.
std::vector<Instruction> split_instructions(std::string_view text, const Operands& operands);

/// Thrown for an instruction that has no translation.
class Unsupported : public std::exception {
 public:
  /// `part` is what is at fault, as in "the modifier .x". Empty: the opcode is.
  explicit Unsupported(std::string part = "") : part_(std::move(part)) {}
  [[nodiscard]] const std::string& part() const { return part_; }

 private:
  std::string part_;
};

// These give C++ statements. They and the rest throw Unsupported.
std::string translate(const Instruction& instruction, const Operands& operands);
std::string translate_ptx(const Instruction& instruction, const Operands& operands);
std::string translate_amd(const Instruction& instruction, const Operands& operands);

/// An expression of `type` for a register or an integer.
std::string read(std::string_view argument, std::string_view type, const Operands& operands);
/// A statement that puts `value` in a register.
std::string write(std::string_view argument, std::string_view value, const Operands& operands);
/// The arguments that give an order, such as "ACQUIRE", and a hal::MemoryScope.
std::string ordering(std::string_view order, std::string_view scope);
std::string fence(std::string_view order, std::string_view scope);
std::string integer_type(int bits, bool is_signed = false);

/// Splits at each of the `separators` that is outside brackets. Parts are trimmed and not empty.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// `words` is separated by spaces.
bool is_among(std::string_view word, std::string_view words);
/// `table` holds `key=value`, separated by spaces.
std::optional<std::string_view> look_up(std::string_view key, std::string_view table);

}  // namespace belfry::cli::driver::assembly
