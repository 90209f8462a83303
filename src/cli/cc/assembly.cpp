// An asm statement becomes the call of a lambda, whose arguments are the operands where they stood:
//
//   asm volatile("ld.u32 %0, [%1];" : "=r"(word) : "l"(from));
//   [](auto&& belfry_0, auto belfry_1) { ... }((word), (from));
//
// The text tells a GPU's assembly from the host's, since a `__host__ __device__` function may hold
// either.
#include "src/cli/cc/assembly.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/cli/cc/assembly_instruction.hpp"

namespace belfry::cli::driver {
namespace {

using assembly::Instruction;
using assembly::Operands;

struct AsmStatement {
  Index keyword = no_token;
  Index open = no_token;
  std::string text;
  Operands operands;
  /// The `(` of each operand's expression.
  std::vector<Index> expressions;
};

/// A function that is marked as device code.
struct DeviceFunction {
  Index marker = no_token;
  Index end = no_token;
  bool is_kernel = false;
};

bool is_device_marker(std::string_view word) {
  return word == "__belfry_global__" || word == "__belfry_device__";
}

bool is_string(const Token& token) {
  return token.kind == TokenKind::literal && token.text.size() >= 2 && token.text.ends_with('"');
}

/// The characters of the adjacent string literals at `i`, which it moves past them.
std::string take_strings(const Tokens& tokens, Index& i) {
  std::string text;
  for (; is_string(tokens[i]); ++i) {
    const std::string_view literal = tokens[i].text;
    if (const std::size_t open = literal.find('('); literal[0] != '"') {
      text += literal.substr(open + 1, literal.rfind(')') - open - 1);
      continue;
    }
    for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
      const bool escaped = literal[at] == '\\';
      const char c = literal[escaped ? ++at : at];
      text += !escaped ? c : c == 'n' ? '\n' : c == 't' || c == 'r' ? ' ' : c;
    }
  }
  return text;
}

/// Tells a statement from the `asm("name")` that ends a declaration.
bool starts_statement(const Tokens& tokens, Index i) {
  if (tokens.is(i - 1, ")")) {
    return tokens.is_any(tokens[i - 1].partner - 1, "if for while switch constexpr");
  }
  return tokens.is_any(i - 1, "; { } : else do __extension__") ||
         (tokens.is(i - 1, "]") && tokens.is(i - 2, "]") &&
          tokens.is(tokens[i - 1].partner + 1, "["));
}

/// Nothing if it is malformed, which the compiler will say.
std::optional<AsmStatement> parse_asm(const Tokens& tokens, Index keyword) {
  AsmStatement statement;
  statement.keyword = keyword;
  Index i = keyword + 1;
  while (tokens.is_any(i, "volatile __volatile__ __volatile inline __inline__ goto")) ++i;
  if (!tokens.is(i, "(") || !tokens.opens(i) || !is_string(tokens[i + 1])) return std::nullopt;
  statement.open = i++;
  statement.text = take_strings(tokens, i);

  // Outputs, inputs, clobbers and labels follow, each after a colon.
  std::size_t section = 0;
  while (i < tokens[statement.open].partner && section < 3) {
    if (tokens.is_any(i, ": :: ,")) {
      if (!tokens.is(i, ",")) section += tokens[i].text.size();
      ++i;
      continue;
    }
    assembly::Operand operand;
    if (tokens.is(i, "[")) {
      operand.name = tokens[i + 1].text;
      i = tokens.skip(i);
    }
    operand.constraint = take_strings(tokens, i);
    operand.is_output = section == 1;
    if (section == 0 || !tokens.is(i, "(") || !tokens.opens(i)) return std::nullopt;
    statement.operands.push_back(std::move(operand));
    statement.expressions.push_back(i);
    i = tokens.skip(i);
  }
  return statement;
}

/// The last token of the function or other declaration that has the marker.
Index declaration_end(const Tokens& tokens, Index marker) {
  Index i = marker;
  for (; i < tokens.size() && !tokens.is(i, ";") && !tokens.closes(i); i = tokens.skip(i)) {
    // A constructor's initializers may have braces too.
    if (tokens.is(i, "{") && !tokens.is_any(tokens.skip(i), ", {")) return tokens.skip(i) - 1;
  }
  return i;
}

class AssemblyRewriter {
 public:
  AssemblyRewriter(const Tokens& tokens, Edits& edits) : tokens_(tokens), edits_(edits) {}

  void run() {
    for (Index i = 0; i < tokens_.size(); ++i) {
      if (!tokens_.is_identifier(i)) continue;
      const std::string_view word = tokens_[i].text;
      if (is_device_marker(word)) {
        if (i > function_.end)
          function_ = {i, declaration_end(tokens_, i), word == "__belfry_global__"};
      } else if ((word == "asm" || word == "__asm__" || word == "__asm") &&
                 starts_statement(tokens_, i) && i > statement_end_) {
        if (const auto statement = parse_asm(tokens_, i)) rewrite(*statement);
      }
    }
  }

 private:
  void rewrite(const AsmStatement& statement) {
    // Lambdas and constexpr functions can be device code without a marker.
    const bool on_device = statement.keyword < function_.end;
    const std::vector<Instruction> instructions =
        assembly::split_instructions(statement.text, statement.operands);
    if (instructions.empty()) {
      // It only holds the optimizer back. The host's compiler must not see a GPU's constraints.
      const bool for_gpu =
          statement.text.find_first_not_of(" \n") != std::string::npos ||
          std::ranges::any_of(statement.operands, &assembly::Operand::is_gpu_register);
      if (on_device && for_gpu) replace(statement, R"(__asm__ __volatile__("" ::: "memory");)");
      return;
    }
    std::string body;
    for (const Instruction& instruction : instructions) {
      try {
        body += fmt::format("{{ {} }} ", assembly::translate(instruction, statement.operands));
      } catch (const assembly::Unsupported& unsupported) {
        if (on_device &&
            (function_.is_kernel || std::ranges::any_of(instructions, &Instruction::is_for_gpu))) {
          refuse(statement, instruction, unsupported);
        }
        return;
      }
    }
    replace(statement, body);
  }

  /// The compiler reports a call of such a function only in code that it generates. So, as on a
  /// GPU, an inline function or a template that nothing uses does no harm.
  void refuse(const AsmStatement& statement, const Instruction& instruction,
              const assembly::Unsupported& unsupported) {
    std::string message = fmt::format(
        "Belfry's CPU executor does not support the instruction '{}'{}{}. Put C++ that does the "
        "same "
        "under #ifdef BELFRY_GPU_CPU",
        instruction.opcode, unsupported.part().empty() ? "" : " with ", unsupported.part());
    std::ranges::replace_if(
        message, [](unsigned char c) { return c == '"' || c == '\\' || std::isprint(c) == 0; },
        '?');
    const std::string name = fmt::format("belfry_unsupported_assembly_{}", refusals_++);
    edits_.prepend(tokens_[0].text,
                   fmt::format("__attribute__((__error__(\"{}\"))) void {}(); ", message, name));
    replace(statement, fmt::format("::{}();", name));
    make_static_function_inline();
  }

  /// Without optimization g++ generates a static function that nothing calls, unless it is inline.
  void make_static_function_inline() {
    if (std::exchange(made_inline_, function_.marker) == function_.marker) return;
    Index first = function_.marker;
    while (tokens_.is_identifier(first - 1) || tokens_.is(first - 1, ")")) {
      first = tokens_.closes(first - 1) ? tokens_[first - 1].partner : first - 1;
    }
    Index keyword = no_token;
    for (Index i = first; i < function_.end && !tokens_.is(i, "{"); i = tokens_.skip(i)) {
      if (tokens_.is_any(i, "inline __inline __inline__")) return;
      if (tokens_.is(i, "static")) keyword = i;
    }
    if (keyword != no_token) edits_.insert_after(tokens_[keyword].text, " inline");
  }

  void replace(const AsmStatement& statement, std::string_view body) {
    std::string parameters;
    std::string tied;
    for (std::size_t n = 0; n < statement.operands.size(); ++n) {
      const assembly::Operand& operand = statement.operands[n];
      parameters += fmt::format("{}[[maybe_unused]] auto{} belfry_{}", n == 0 ? "" : ", ",
                                operand.is_output || operand.is_memory() ? "&&" : "", n);
      if (const auto output = assembly::tied_output(operand, statement.operands)) {
        tied += fmt::format("belfry_asm::set(belfry_{}, belfry_{}); ", *output, n);
      }
    }
    edits_.replace(
        tokens_[statement.keyword].text,
        fmt::format("[]({}) {{ namespace belfry_hal = ::belfry::hal; namespace belfry_asm = "
                    "belfry_hal::executor::assembly; {}{}}}",
                    parameters, tied, body));

    statement_end_ = tokens_[statement.open].partner;
    auto expression = statement.expressions.begin();
    for (Index i = statement.keyword + 1; i < statement_end_; ++i) {
      if (expression != statement.expressions.end() && i == *expression) {
        i = tokens_[i].partner;
        if (++expression != statement.expressions.end()) edits_.insert_after(tokens_[i].text, ",");
      } else if (tokens_.is(i, "[") && tokens_[i].line == tokens_[i + 2].line &&
                 tokens_[i].partner == i + 2) {
        // As a whole, which drops another pass's edits of an operand's name.
        edits_.blank({tokens_[i].text.begin(), tokens_[i + 2].text.end()});
        i += 2;
      } else if (i != statement.open) {
        edits_.blank(tokens_[i].text);
      }
    }
  }

  const Tokens& tokens_;
  Edits& edits_;
  DeviceFunction function_;
  Index statement_end_ = no_token;
  Index made_inline_ = no_token;
  int refusals_ = 0;
};

}  // namespace

void rewrite_assembly(const Tokens& tokens, Edits& edits) {
  for (Index i = 0; i < tokens.size(); ++i) {
    if (!is_device_marker(tokens[i].text)) continue;
    AssemblyRewriter(tokens, edits).run();
    return;
  }
}

}  // namespace belfry::cli::driver
