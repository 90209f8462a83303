#include "src/cli/cc/rewriter.hpp"

#include <doctest/doctest.h>

#include <string>

#include <belfry/hal/base/error.hpp>

namespace {

using belfry::cli::driver::rewrite;

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

std::string rewritten(const std::string& source) {
  return without_spaces(rewrite(source, "a.hip").text);
}

bool contains(const std::string& text, const std::string& part) {
  return without_spaces(text).find(without_spaces(part)) != std::string::npos;
}

std::string launch(const std::string& kernel, const std::string& configuration) {
  return "::belfry::hal::executor::launcher([=](auto&&... belfry_args) { " + kernel +
         "(belfry_args...); }, [=](auto belfry_probe) -> decltype(belfry_probe(" + kernel +
         ")) { return belfry_probe(" + kernel + "); }, " + configuration + ")";
}

std::string error_of(const std::string& source) {
  try {
    rewrite(source, "a.hip");
  } catch (const belfry::Error& error) {
    return error.what();
  }
  return "no error";
}

/// How many times the name `s`, at namespace scope, is taken to be used in `code`.
int uses_in(const std::string& code) {
  const std::string text = rewritten("extern __belfry_shared__ int s[];" + code);
  int count = 0;
  for (auto at = text.find("::shared_use("); at != std::string::npos;
       at = text.find("::shared_use(", at + 1)) {
    ++count;
  }
  return count;
}

}  // namespace

TEST_CASE("a pragma that must start a block still starts a kernel's body") {
  CHECK(contains(rewritten("__belfry_global__ void k() {\n#pragma clang fp contract(off)\n}"),
                 "{ #pragma clang fp"));
}

TEST_CASE("the kernel of a launch is the whole postfix expression, and no more") {
  for (const std::string before :
       {"", "x = 1;", "if (a > b) ", "else ", "return ", "(void)", "case 1: ", "{}", "f(), ",
        "for (;;) ", "if constexpr (a) ", "if (a) [[likely]] "}) {
    for (const std::string kernel :
         {"k", "::k", "ns::k<T, (1>2)>", "a.b->k", "(*fp)", "table[i][j]", "pick(1)", "(k<1, 2>)",
          "A<B<int>>::template k<1 << 4>", "decltype(a)::k", "get<0>(t).k"}) {
      CAPTURE(before);
      CAPTURE(kernel);
      CHECK(rewritten(before + kernel + "<<<1, 2>>>(x);") ==
            without_spaces(before + launch(kernel, "1, 2") + "(x);"));
    }
  }
}

TEST_CASE("a configuration may hold shifts, comparisons and nested templates") {
  for (const std::string configuration :
       {"n >> 1, 1 << 5", "a < b ? 1 : 2, 64", "1, size<A<B<int>>>", "f<a<b<c>>>(3), 1",
        "dim3{1, 2}, 1'024, 0, p->stream", "1, (g<a<b<c>>>(3))", "1, sizeof(\">>>(\")"}) {
    CAPTURE(configuration);
    CHECK(rewritten("k<<<" + configuration + ">>>(x);") ==
          without_spaces(launch("k", configuration) + "(x);"));
  }
}

TEST_CASE("a launch may be inside the arguments of another") {
  CHECK(rewritten("a<<<1, 1>>>([] { b<<<2, 2>>>(); });") ==
        without_spaces(launch("a", "1, 1") + "([] {" + launch("b", "2, 2") + "(); });"));
}

TEST_CASE("text that only looks like a launch is left alone") {
  for (const std::string source :
       {"friend S& operator<<<T>(S&, T);", "a<b<c<int>>>(x);", R"(s = "k<<<1, 1>>>()\"<<<";)",
        "s = R\"x(\" )\" k<<<1, 1>>>() \n __belfry_shared__)x\";", R"(c = '"'; s = "<<<";)",
        "n = 1'000; s = \"'<<<\";", "// k<<<\n/* <<< \n */", "#pragma note <<<\n",
        "s = u8R\"(\n# 1 \"x\"\n<<<)\";"}) {
    CHECK(rewrite(source, "a.hip").text == source);
  }
}

TEST_CASE("line markers in the middle of a launch stay where they are") {
  const std::string text =
      rewrite("ns::\n# 7 \"a.hip\" 3 4\nk\n# 7 \"a.hip\"\n<<<1,\n2>>>\n(x);", "a.hip").text;
  CHECK(text.find("ns::\n# 7 \"a.hip\" 3 4\nk\n# 7 \"a.hip\"\n(") != std::string::npos);
  CHECK(contains(text, "belfry_probe(ns::k)"));
}

TEST_CASE("shared variables become members of one struct, and references to them") {
  const std::string text =
      rewritten("void k() { static volatile __belfry_shared__ alignas(8) P<A, B> a[N], *b; }");
  CHECK(contains(text, "{ volatile alignas(8) P<A, B> a[N], *b; };"));
  CHECK(contains(text, "auto& a = ::belfry::hal::executor::block_shared<belfry_shared_"));
  CHECK(contains(text, "::b)>(); }"));
  CHECK_FALSE(contains(text, "static"));
}

TEST_CASE("extern shared memory becomes a typedef and a reference") {
  CHECK(rewritten("void k() { extern __belfry_shared__ alignas(16) T a[]; }") ==
        without_spaces("void k() { typedef T belfry_shared_a[]; [[maybe_unused]] auto& a = "
                       "::belfry::hal::executor::dynamic_shared<belfry_shared_a>(); }"));
}

TEST_CASE("an inline function is rewritten alike whatever precedes it") {
  const std::string header = "inline void f() { __belfry_shared__ int a; }";
  CHECK(rewritten("void g() { __belfry_shared__ int b; }" + header).ends_with(rewritten(header)));
}

TEST_CASE("a name at namespace scope is wrapped where it is used and not where it is declared") {
  for (const std::string code :
       {"void f() { s[0] = 1; }", "void f() { g(a * s[0]); }", "int* f() { return ::s; }",
        "void f() { auto* p = (int*)s; }", "void f() { if (a && s[1]) {} }",
        "void f() { int x = 1, y = s[0]; }", "void f() { int* p[] = {q, s}; }",
        "void f() { const int x = n * s[0]; }", "void f() { x = a > s[0] ? 1 : 2; }"}) {
    CHECK_MESSAGE(uses_in(code) == 1, code);
  }
  for (const std::string code :
       {"void f(int* s);", "void f(int a, const T& s) {}", "struct A { T* s; };", "void s();",
        "void f() { a.s = b->s; }", "void f() { int a = 1, s = 2; }", "void f() { V<int> s; }",
        "void f() { for (T& s : all) {} }", "void f() { [s, &t] {}; }", "struct s { };",
        "void f() { std::vector<int> s = g(); }", "void f() { auto [r, s] = g(); }",
        "void f(T* __restrict__ s) {}", "void f(int (&s)[4]) {}", "void f() { goto s; s: ; }"}) {
    CHECK_MESSAGE(uses_in(code) == 0, code);
  }
}

TEST_CASE("what cannot be rewritten is an error at the user's file and line") {
  for (const std::string code :
       {"k<<<1, 1>>(x);", "k<<<1, 1>>>;", "; <<<1, 1>>>();", "__belfry_shared__ int a = 1;",
        "__belfry_shared__ int a{};", "__belfry_shared__ int;", "void f(__belfry_shared__ int a);",
        "{ __belfry_shared__ int a }", "template <class T> __belfry_shared__ T a;"}) {
    CAPTURE(code);
    CHECK(error_of("# 40 \"my \\\"dir\\\"/\\303\\251.hip\"\n\n\n" + code)
              .starts_with("my \"dir\"/\xc3\xa9.hip:42: error: "));
  }
}

TEST_CASE("device code counts only outside Belfry's own headers") {
  const auto has_device_code = [](const std::string& file, const std::string& code) {
    return rewrite("# 1 \"" + file + "\"\n" + code, "a.ii", {"/b/include"}).has_device_code;
  };
  CHECK(has_device_code("a.hip", "__belfry_global__ void k();"));
  CHECK(has_device_code("/b/include2/x.h", "__belfry_device__ void f();"));
  CHECK_FALSE(has_device_code("/b/include/x.h", "__belfry_device__ void f();"));
  CHECK_FALSE(has_device_code("a.hip", "auto s = \"__belfry_global__\";"));
  CHECK(rewritten("__belfry_global__ void k();") == "voidk();");
}

TEST_CASE("unroll hints are dropped and other pragmas kept") {
  CHECK(rewritten("#pragma unroll 4\n#pragma pack(1)\n") == "#pragmapack(1)");
}

TEST_CASE("a kernel is registered though a default argument of its template has a colon") {
  CHECK(contains(rewritten("template <int A, int B = A ? A : 1> __belfry_global__ void k() {}"),
                 "&k<A, B>"));
}
