#include "src/cli/cc/assembly_instruction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace belfry::cli::driver::assembly {
namespace {

constexpr std::string_view blanks = " \t\r\n";

std::string_view trimmed(std::string_view text, std::string_view unwanted = blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

std::optional<std::uint64_t> number_in(std::string_view text, int base = 10) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

/// The number of the operand called `name`, or else the count of operands.
std::size_t named(std::string_view name, const Operands& operands) {
  return std::ranges::find(operands, name, &Operand::name) - operands.begin();
}

/// Removes the comments that both dialects have, numbers the operands, and turns `%%` into `%`.
std::string normalized(std::string_view text, const Operands& operands) {
  std::string result;
  const auto take_through = [&](std::string_view closer) {
    const std::size_t end = std::min(text.find(closer, 2), text.size());
    const std::string_view inside = text.substr(2, end - 2);
    text.remove_prefix(std::min(end + closer.size(), text.size()));
    return inside;
  };
  while (!text.empty()) {
    if (text.starts_with("//")) {
      take_through("\n");
      result += '\n';
    } else if (text.starts_with("/*")) {
      take_through("*/");
      result += ' ';
    } else if (text.starts_with("%[")) {
      result += fmt::format("%{}", named(take_through("]"), operands));
    } else {
      result += text.front();
      text.remove_prefix(text.starts_with("%%") ? 2 : 1);
    }
  }
  return result;
}

std::string take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n[{;"));
  text = trimmed(text.substr(word.size()));
  return std::string(word);
}

bool is_amd_opcode(std::string_view opcode) {
  const std::size_t end = opcode.find('_');
  return end != std::string_view::npos &&
         is_among(opcode.substr(0, end), "s v ds buffer tbuffer global flat scratch image tensor");
}

/// Lines end AMD's instructions, and a semicolon starts a comment.
std::vector<Instruction> amd_instructions(std::string_view text) {
  std::vector<Instruction> instructions;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    std::string_view line = text.substr(0, length);
    text.remove_prefix(std::min(length + 1, text.size()));
    line = trimmed(line.substr(0, line.find(';')));
    if (line.empty()) continue;
    std::string opcode = take_word(line);
    instructions.push_back({Dialect::amd, std::move(opcode), "", split(line, ", \t&")});
  }
  return instructions;
}

std::vector<Instruction> ptx_instructions(std::string_view text) {
  std::vector<Instruction> instructions;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(';'), text.size());
    std::string_view rest = text.substr(0, length);
    text.remove_prefix(std::min(length + 1, text.size()));
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n{}"), rest.size()));
    if (rest.empty() || rest.starts_with(".reg")) continue;
    std::string guard = rest.starts_with('@') ? take_word(rest) : "";
    std::string opcode = take_word(rest);
    instructions.push_back({Dialect::ptx, std::move(opcode), std::move(guard), split(rest, ",")});
  }
  return instructions;
}

/// The number of the operand that holds the register, if `argument` is one.
std::optional<std::size_t> register_in(std::string_view argument, const Operands& operands) {
  const auto number = argument.starts_with('%') ? number_in(argument.substr(1)) : std::nullopt;
  if (!number || *number >= operands.size()) return std::nullopt;
  if (operands[*number].is_memory()) throw Unsupported("an operand in memory");
  return tied_output(operands[*number], operands).value_or(*number);
}

}  // namespace

std::optional<std::size_t> tied_output(const Operand& input, const Operands& operands) {
  const std::size_t number = input.constraint.starts_with('[')
                                 ? named(trimmed(input.constraint, "[]"), operands)
                                 : number_in(input.constraint).value_or(operands.size());
  if (number >= operands.size() || !operands[number].is_output) return std::nullopt;
  return number;
}

bool Instruction::is_for_gpu() const {
  if (dialect == Dialect::amd) return is_amd_opcode(opcode);
  // A CPU's assembler has dots only in its directives and in AArch64's branches.
  return is_among(opcode, "trap exit brkpt") ||
         (opcode.find('.') != std::string::npos && !opcode.starts_with('.') &&
          !opcode.starts_with("b."));
}

std::vector<Instruction> split_instructions(std::string_view text, const Operands& operands) {
  const std::string plain = normalized(text, operands);
  std::vector<Instruction> as_amd = amd_instructions(plain);
  if (as_amd.empty() || std::ranges::any_of(as_amd, &Instruction::is_for_gpu)) return as_amd;
  return ptx_instructions(plain);
}

std::string translate(const Instruction& instruction, const Operands& operands) {
  return instruction.dialect == Dialect::amd ? translate_amd(instruction, operands)
                                             : translate_ptx(instruction, operands);
}

std::string read(std::string_view argument, std::string_view type, const Operands& operands) {
  if (const auto number = register_in(argument, operands)) {
    return fmt::format("belfry_asm::get<{}>(belfry_{})", type, *number);
  }
  const bool negative = argument.starts_with('-');
  std::string_view digits = trimmed(argument.substr(negative ? 1 : 0), " U");
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  const auto number = number_in(digits, hexadecimal ? 16 : digits.starts_with('0') ? 8 : 10);
  if (!number) throw Unsupported(fmt::format("the operand {}", argument));
  return fmt::format("belfry_asm::get<{}>({}ULL)", type, negative ? -*number : *number);
}

std::string write(std::string_view argument, std::string_view value, const Operands& operands) {
  const auto number = register_in(argument, operands);
  if (!number) throw Unsupported(fmt::format("the destination {}", argument));
  return fmt::format("belfry_asm::set(belfry_{}, {}); ", *number, value);
}

std::string ordering(std::string_view order, std::string_view scope) {
  // The text has been preprocessed, so it cannot name the constants.
  const std::string numbers =
      fmt::format("RELAXED={} ACQUIRE={} RELEASE={} ACQ_REL={} SEQ_CST={}", __ATOMIC_RELAXED,
                  __ATOMIC_ACQUIRE, __ATOMIC_RELEASE, __ATOMIC_ACQ_REL, __ATOMIC_SEQ_CST);
  return fmt::format("{}, belfry_hal::MemoryScope::{}", look_up(order, numbers).value_or(order),
                     scope);
}

std::string fence(std::string_view order, std::string_view scope) {
  return fmt::format("belfry_hal::executor::fence({});", ordering(order, scope));
}

std::string integer_type(int bits, bool is_signed) {
  return fmt::format("::std::{}int{}_t", is_signed ? "" : "u", bits);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (depth == 0 && separators.find(text[i]) != std::string_view::npos)) {
      const std::string_view part = trimmed(text.substr(start, i - start));
      if (!part.empty()) parts.emplace_back(part);
      start = i + 1;
    } else if (text[i] == '(' || text[i] == '[' || text[i] == '{') {
      ++depth;
    } else if (text[i] == ')' || text[i] == ']' || text[i] == '}') {
      --depth;
    }
  }
  return parts;
}

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, " "), word) != 0;
}

std::optional<std::string_view> look_up(std::string_view key, std::string_view table) {
  while (!table.empty()) {
    const std::string_view entry = table.substr(0, table.find(' '));
    const std::size_t equals = entry.find('=');
    if (entry.substr(0, equals) == key) return entry.substr(equals + 1);
    table.remove_prefix(std::min(entry.size() + 1, table.size()));
  }
  return std::nullopt;
}

}  // namespace belfry::cli::driver::assembly
