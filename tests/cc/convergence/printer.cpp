#include <fmt/format.h>

#include "tests/cc/convergence/program.hpp"

namespace belfry::test::convergence {
namespace {

constexpr std::string_view prelude = R"(#include <algorithm>
using u32 = unsigned;
#define SQUEEZE(mask) (u32)((mask) % 4294967291U)
#define ONE_IN(value, n) (((value) * 2654435761U >> 13) % n == 0)
inline __device__ u32 one() { return 1; }
constexpr u32 rounds[] = {0, 1, 2};
template <class F, class... T> __device__ u32 all_odd(F f, T... x) { return ((f(x) & 1) && ...); }
)";

class Printer {
 public:
  Printer(const Kernel& kernel, std::size_t number) : kernel_(kernel), number_(number) {}

  void print(Sources& sources) {
    const std::string open = fmt::format("namespace k{} {{\n", number_);
    sources.main += open;
    sources.other += open;
    for (std::uint32_t i = 0; i + 1 < kernel_.size(); ++i) {
      using Form = Function::Form;
      // g++ 12 crashes if it tries to evaluate a lambda's goto as a constant, which a call
      // prevents.
      const char* one = kernel_[i].form == Form::lambda ? "one()" : "1";
      const std::string body =
          fmt::format("(u32 x) {{\nu32 h = {};\n{}return h;\n}}", one, block(kernel_[i].body));
      std::string text;
      switch (kernel_[i].form) {
        case Form::plain: text = fmt::format("static __device__ u32 f{}{}\n", i, body); break;
        case Form::inlined:
          text = fmt::format("__device__ __forceinline__ u32 f{}{}\n", i, body);
          break;
        case Form::templated:
          text = fmt::format("template <int = 0> __device__ u32 f{}{}\n", i, body);
          break;
        case Form::lambda:
          text = fmt::format("constexpr auto f{} = [] __device__ {};\n", i, body);
          break;
        case Form::member_operator:
          text = fmt::format(
              "struct S{0} {{ __device__ u32 operator<<{1} }};\nstatic S{0} s{0};\n"
              "static __device__ u32 f{0}(u32 x) {{ return s{0} << x; }}\n",
              i, body);
          break;
        case Form::other_file:
          text = fmt::format("__device__ u32 f{}(u32 x);\n", i);
          sources.other += fmt::format("__device__ u32 f{}{}\n", i, body);
          break;
      }
      sources.main += text;
      sources.other += text;
    }
    in_kernel_ = true;
    sources.main += fmt::format(
        "__global__ void kernel(u32* out) {{\nconst u32 x = threadIdx.x;\nu32& h = out[x] = "
        "1;\n{}}}\n}}\n",
        block(kernel_.back().body));
    sources.other += "}\n";
  }

 private:
  std::string text(const Expression& e) const {
    using Kind = Expression::Kind;
    const auto operand = [&](std::size_t i) { return text(e.operands[i]); };
    switch (e.kind) {
      case Kind::constant: return fmt::format("{}U", e.number);
      case Kind::argument: return "x";
      case Kind::hash: return "h";
      case Kind::counter: return fmt::format("i{}", e.number);
      case Kind::mix: return fmt::format("({} * 7U + {})", operand(0), operand(1));
      case Kind::one_in: return fmt::format("ONE_IN({}, {})", operand(0), e.number);
      case Kind::negation: return fmt::format("!{}", operand(0));
      case Kind::both: return fmt::format("({} && {})", operand(0), operand(1));
      case Kind::either: return fmt::format("({} || {})", operand(0), operand(1));
      case Kind::choice: return fmt::format("({} ? {} : {})", operand(0), operand(1), operand(2));
      case Kind::ballot: return fmt::format("SQUEEZE(__ballot({}))", operand(0));
      case Kind::active_mask: return "SQUEEZE(__activemask())";
      case Kind::first_lane: return fmt::format("__builtin_amdgcn_readfirstlane({})", operand(0));
      case Kind::call:
        return kernel_[e.number].form == Function::Form::member_operator
                   ? fmt::format("(s{} << {})", e.number, operand(0))
                   : fmt::format("f{}({})", e.number, operand(0));
      case Kind::call_by_pointer:
        return fmt::format("({} ? {} : {})({})", operand(1), pointer(e.number),
                           pointer(e.number + 1), operand(0));
      case Kind::fold:
        return fmt::format("all_odd({}, {}, {})", pointer(e.number), operand(0), operand(1));
      case Kind::algorithm: break;
    }
    return fmt::format(
        "(u32)std::any_of(rounds, rounds + {} % 4, [y = {}](u32 r) {{ return f{}(y + r) % 3 == 0; "
        "}})",
        operand(1), operand(0), e.number);
  }

  static std::string pointer(std::uint32_t function) {
    return fmt::format("static_cast<u32 (*)(u32)>(f{})", function);
  }

  std::string block(const Block& statements) {
    std::string all;
    for (const Statement& statement : statements) all += text(statement);
    return all;
  }

  /// A lone simple statement goes without braces.
  std::string body(const Block& statements) {
    const bool bare = statements.size() == 1 && statements[0].blocks.empty();
    return bare ? block(statements) : fmt::format("{{\n{}}}\n", block(statements));
  }

  std::string loop(const Statement& s) {
    const std::string i = fmt::format("i{}", s.number);
    const std::string test = text(s.expressions[0]);
    const std::string inner = body(s.blocks[0]);
    switch (s.loop) {
      case Statement::Loop::counted:
        return fmt::format("for (u32 {0} = 0; {0} < {1} && {2}; h = h * 31 + {3}, ++{0})\n{4}", i,
                           most_iterations, test, text(s.expressions[1]), inner);
      case Statement::Loop::test_first:
        return fmt::format("{{ u32 {0} = -1U;\nwhile (++{0} < {1} && {2})\n{3}}}\n", i,
                           most_iterations, test, inner);
      case Statement::Loop::test_last:
        return fmt::format("{{ u32 {0} = 0;\ndo {3}while (++{0} < {1} && {2}); }}\n", i,
                           most_iterations, test, inner);
      case Statement::Loop::ranged: return fmt::format("for (u32 {} : rounds)\n{}", i, inner);
      case Statement::Loop::by_goto: break;
    }
    return fmt::format("{{ u32 {0} = 0;\nagain{4}: {3}if (++{0} < {1} && {2}) goto again{4}; }}\n",
                       i, most_iterations, test, inner, ++labels_);
  }

  std::string text(const Statement& s) {
    using Kind = Statement::Kind;
    const auto value = [&] { return text(s.expressions[0]); };
    switch (s.kind) {
      case Kind::absorb: return fmt::format("h = h * 31 + {};\n", value());
      case Kind::branch:
        return fmt::format("if ({})\n{}{}", value(), body(s.blocks[0]),
                           s.blocks.size() > 1 ? "else " + body(s.blocks[1]) : "");
      case Kind::loop: return loop(s);
      case Kind::selection:
        return fmt::format("switch (({} + x) % 4) {{\ncase 0: {}case 1: {}case 2: {}}}\n", value(),
                           block(s.blocks[0]), block(s.blocks[1]), block(s.blocks[2]));
      case Kind::region: return fmt::format("{{\n{}}}\nend{}:;\n", block(s.blocks[0]), s.number);
      case Kind::delay: return "for (u32 n = x % 16 == 3 ? 9000 : 0; n != 0; --n) h = h * 5 + n;\n";
      case Kind::leave_loop: return "break;\n";
      case Kind::next_iteration: return "continue;\n";
      case Kind::leave_region: return fmt::format("goto end{};\n", s.number);
      case Kind::leave_function: break;
    }
    return fmt::format(
        fmt::runtime(in_kernel_ ? "return void(h = h * 31 + {});\n" : "return h * 31 + {};\n"),
        value());
  }

  const Kernel& kernel_;
  std::size_t number_;
  bool in_kernel_ = false;
  int labels_ = 0;
};

}  // namespace

Sources print(const std::vector<Kernel>& kernels) {
  Sources sources{std::string(prelude), std::string(prelude)};
  std::string list;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    Printer(kernels[i], i).print(sources);
    list += fmt::format("k{}::kernel, ", i);
  }
  sources.main += fmt::format(R"(int main() {{
  u32* out;
  hipMallocManaged(&out, {0} * sizeof(u32));
  for (void (*kernel)(u32*) : {{{1}}}) {{
    kernel<<<1, {0}>>>(out);
    if (hipDeviceSynchronize() != hipSuccess) return 1;
    for (int i = 0; i < {0}; ++i) printf("%x ", out[i]);
    puts("");
  }}
}}
)",
                              threads, list);
  return sources;
}

}  // namespace belfry::test::convergence
