#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include <belfry/hal/base/error.hpp>

#include "src/cli/cc/rewriter.hpp"
#include "src/cli/cc/tokens.hpp"

namespace {

using namespace belfry::cli::driver;

std::string repeated(std::string_view part, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += part;
  return text;
}

/// The line of each `mark` token, in order.
std::vector<unsigned> lines_of_marks(const std::string& text) {
  const Tokens tokens(text, "a.hip");
  std::vector<unsigned> lines;
  for (Index i = 0; i < tokens.size(); ++i) {
    if (tokens.is(i, "mark")) lines.push_back(tokens[i].line);
  }
  return lines;
}

}  // namespace

TEST_CASE("however valid code is spread over lines, each token keeps its line") {
  constexpr std::array statements = {
      "ns :: k < T , 2 > <<< mark , 1 >>> ( mark ) ; ", "( * fp ) <<< 1 , mark >>> ( ) ; ",
      "{ __belfry_shared__ int a [ mark ] , * b ; [ = ] { a [ mark ] = 1 ; } ( ) ; } ",
      "{ extern __belfry_shared__ T d [ ] ; d [ 0 ] = mark ; } ", "f ( R\"(\n<<<\n)\" , mark ) ; "};
  constexpr std::array gaps = {" ", " ", "\n", "\n\n", "\n# 90 \"b.h\" 3 4\n", " /*\n*/ "};
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::string source = "void f() { ";
    for (int i = 0; i < 6; ++i) {
      for (const char c : std::string_view(statements[random() % statements.size()])) {
        source += c == ' ' ? gaps[random() % gaps.size()] : std::string(1, c);
      }
    }
    source += "}";
    const std::string text = rewrite(source, "a.hip").text;
    REQUIRE(lines_of_marks(text) == lines_of_marks(source));
    REQUIRE(text.find("__belfry_") == std::string::npos);
    REQUIRE(rewrite(text, "a.hip").text == text);
  }
}

TEST_CASE("any jumble of tokens is rewritten line for line or refused") {
  // clang-format off
  constexpr std::array pieces = {
      "k", " a ", "<<<", ">>>(", "<", ">", "(", ")", "[", "]", "{", "}", ";", ",", "::", "*", "&",
      "\n", "\"", "'", "R\"(", ")\"", "/*", "*/", "//", "\\", "\n# 3 \"", "\n#", "1'", ":", "=",
      " extern ", " int ", " template ", " __belfry_shared__ ", " __belfry_shared__ int a;",
      "k<<<1,1>>>()", " namespace ", " struct ", " case ", "[=]{", "\n#pragma unroll"};
  // clang-format on
  int changed = 0;
  int refused = 0;
  for (unsigned seed = 0; seed < 20000; ++seed) {
    std::minstd_rand random(seed);
    random.discard(2);
    std::string source;
    for (auto n = random() % 16; n > 0; --n) source += pieces[random() % pieces.size()];
    CAPTURE(source);
    try {
      const std::string text = rewrite(source, "a.hip").text;
      REQUIRE(std::ranges::count(text, '\n') == std::ranges::count(source, '\n'));
      changed += text != source ? 1 : 0;
    } catch (const belfry::Error&) {
      ++refused;
    }
  }
  CHECK(changed > 1000);
  CHECK(refused > 1000);
}

TEST_CASE("any jumble of statements in a kernel is given positions line for line or refused") {
  // clang-format off
  constexpr std::array pieces = {
      " f", " v", "(", ")", "[", "]", "{", "}", ";", ",", " < ", ">", "?", ":", "::", "&&", "||", "=", "...",
      "\n", " if ", " else ", " for ", " while ", " do ", " switch ", " case ", " goto f;", " f: ", " try ",
      " catch ", " return ", " volatile ", " auto ", " struct ", " operator", "[[a]]", "[=]{", "({", ";})",
      "f(1)", "(f(1))", "(;;)", "{f();}", "v[1]"};
  // clang-format on
  int followed = 0;
  for (unsigned seed = 0; seed < 20000; ++seed) {
    std::minstd_rand random(seed);
    random.discard(2);
    std::string source = "namespace belfry_position {} __belfry_global__ void k(volatile int* v) {";
    for (auto n = random() % 12; n > 0; --n) source += pieces[random() % pieces.size()];
    source += "}";
    CAPTURE(source);
    const std::string text = rewrite(source, "a.hip").text;
    REQUIRE(std::ranges::count(text, '\n') == std::ranges::count(source, '\n'));
    followed += text.find(".at(") != std::string::npos ? 1 : 0;
  }
  CHECK(followed > 1000);
}

// At this size recursion would overflow the stack, and quadratic time would pass CTest's limit.
TEST_CASE("deep nesting and long runs give output in proportion to the input") {
  constexpr int n = 40000;
  const std::string shared = "__belfry_shared__ int a;";
  const std::string kernel =
      "namespace belfry_position {} __belfry_global__ void k() { __ballot(1);";
  for (const std::string& source : {
           kernel + repeated("if (f()) ", n) + "f(); }",
           kernel + repeated("{", n) + "f();" + repeated("}", n + 1),
           kernel + repeated("f(a && ", n / 4) + "a" + repeated(")", n / 4) + "; }",
           kernel + repeated("a < f() ? f() : ", n / 8) + "a; }",
           kernel + repeated("f(a) || ", n) + "a; }",
           kernel + repeated("again: f(); ", n) + "}",
           kernel + repeated("[] { f(", n) + repeated("); }", n) + "; }",
           repeated("k<<<1,1>>>(", n) + repeated(")", n),
           repeated("k<<<1,", n) + repeated(">>>()", n),
           repeated("k<<<(", n) + repeated(")>>>()", n),
           repeated("(", n) + "k" + repeated("<<<1,1>>>())", n),
           repeated("k<<<a<b>>>(),", n),
           repeated("{" + shared + "a;", n) + repeated("}", n),
           repeated("__belfry_shared__ struct {", n) + repeated("} a;", n),
           repeated("__belfry_shared__ ", n) + "int a;",
           shared + repeated("a::", n) + "a;",
           shared + "{" + repeated("a,", n) + "}",
           shared + repeated("[]()", n),
           repeated("R\"", n),
       }) {
    CAPTURE(source.substr(0, 60));
    try {
      const std::string text = rewrite(source, "a.hip").text;
      CHECK(text.size() < 40 * source.size());
    } catch (const belfry::Error& error) {
      CHECK(std::string_view(error.what()).starts_with("a.hip:1: error: "));
    }
  }
}
