#include <doctest/doctest.h>
#include <sys/stat.h>

#include <csignal>

#include "tests/cc/sandbox.hpp"
#include "tests/support/skip.hpp"

namespace {

namespace fs = std::filesystem;
using belfry::test::Outcome;
using belfry::test::Sandbox;

constexpr auto cc = Sandbox::cc;

void write_two_languages(const Sandbox& box) {
  box.write("answer.h", "#define ANSWER 42\n");
  box.write("answer.c",
            "#include \"answer.h\"\nint answer(void) { int new = ANSWER; return new; }");
  box.write("main.cpp", R"(
    #include "answer.h"
    extern "C" int answer();
    int main() { return answer() == ANSWER ? ANSWER : 1; })");
}

}  // namespace

TEST_CASE("errors, warnings and debug information point at the user's lines") {
  const Sandbox box;
  box.write("a.hip",
            "__global__ void kernel(int) {\n"
            "  __shared__ int\n"
            "      a[4];\n"
            "  a[0] = 1;\n"
            "}\n"
            "void host() {\n"
            "  kernel<<<1,\n"
            "           2>>>(\n"
            "      3);\n"
            "  int never_used;\n"
            "}\n"
            "extern \"C\" int on_line_12() { return BROKEN; }\n");
  const Outcome outcome = box.run(cc({"-Wall", "-c", "a.hip"}));
  INFO(outcome.output);
  CHECK(outcome.status == 1);
  CHECK(outcome.says("a.hip:10:7: warning"));
  CHECK(outcome.says("a.hip:12:38: error"));
  CHECK_FALSE(fs::exists(box.path("a.o")));

  box.must_run(cc({"-g", "-DBROKEN=0", "-c", "a.hip"}));
  const Outcome symbols = box.run({"objdump", "-l", "--disassemble=on_line_12", "a.o"});
  CHECK_MESSAGE(symbols.says("a.hip:12"), symbols.output);
  CHECK(fs::is_empty(box.temporary()));
}

TEST_CASE("what the rewriter refuses reads like a compiler's error") {
  const Sandbox box;
  box.write("a.hip", "__global__ void kernel() {\n  __shared__ int a = 1;\n}\n");
  const Outcome outcome = box.run(cc({"-c", "a.hip"}));
  CHECK(outcome.status == 1);
  CHECK(outcome.output.starts_with("a.hip:2: error: a __shared__ variable"));
}

TEST_CASE("a program for the CPU may define an AMD GPU's name, to pick its own code for that GPU") {
  const Sandbox box;
  box.write("a.hip", R"(
    #include <belfry/hal/base/error_channel.hpp>
    void use(const belfry::hal::ErrorChannel& errors) { belfry::hal::raise(errors, 0, 0, 0, 0); })");
  box.must_run(cc({"-D__gfx942__", "-c", "a.hip"}));
}

TEST_CASE("a standard that is too old for HIP gives one error") {
  const Sandbox box;
  box.write("a.hip", "int main() {}\n");
  CHECK(box.run(cc({"-std=gnu++14", "-c", "a.hip"})).output ==
        "belfry cc: -std=gnu++14 is too old for HIP's headers; give -std=c++17 or later\n");
}

TEST_CASE("a product with a __shared__ variable may start an initializer") {
  const Sandbox box;
  box.write("a.hip", R"(
    __shared__ int n;
    struct Pair { int a, b; };
    __global__ void kernel(int* out, int a) {
      const int row[2] = {a * n, n};
      { Pair* n = nullptr; *out = n == nullptr; }
      *out += Pair{a * n, 1}.a + row[0];
    })");
  box.must_run(cc({"-fsyntax-only", "a.hip"}));
}

TEST_CASE("coverage files are named as gcc names them, when one command compiles and links") {
  const Sandbox box;
  box.write("a.c", "int main(void) { return 0; }\n");
  box.must_run(cc({"--coverage", "a.c", "-o", "p"}));
  box.must_run({"./p"});
  CHECK(std::filesystem::exists(box.path("p-a.gcno")));
  CHECK(std::filesystem::exists(box.path("p-a.gcda")));
  CHECK_FALSE(std::filesystem::exists(box.path("p-a.belfry-o")));
}

TEST_CASE("a lane in a bare volatile loop lets the lane that it waits for run") {
  const Sandbox box;
  box.write("spin.hip", R"(
    // A flag that is only volatile is a race to the thread sanitizer.
    __attribute__((no_sanitize("thread"))) __global__ void chain(volatile unsigned* turn) {
      const unsigned mine = gridDim.x * blockDim.x - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
      while (*turn != mine) {}
      *turn = mine + 1;
    }
    int main() {
      unsigned* turn;
      unsigned last = 0;
      hipMalloc(&turn, sizeof last);
      hipMemset(turn, 0, sizeof last);
      chain<<<2, 4>>>(turn);
      hipMemcpy(&last, turn, sizeof last, hipMemcpyDeviceToHost);
      hipFree(turn);
      return last == 8 ? 0 : 1;
    })");
  box.must_run(cc({"-O2", "-flto", "-fno-sanitize-coverage=trace-pc", "spin.hip"}));
  box.must_run({"timeout", "60", "./a.out"});
}

TEST_CASE("--check sees loads and stores whatever options come with it") {
  if (belfry::test::skip_unless_checkable()) return;
  const Sandbox box;
  box.write("a.c", "void set(int* word) { *word = 1; }");
  box.must_run(cc({"--check", "-flto", "-fno-sanitize=all", "-c", "a.c"}));
  CHECK(box.must_run({"objdump", "-r", "a.o"}).find("__tsan_write4") != std::string::npos);
}

TEST_CASE("ROCm is found by ROCM_PATH or by its compilers on PATH") {
  const Sandbox box;
  box.write("a.hip", "");
  for (const char* folder : {"rocm/bin", "rocm/lib", "rocm/include/hip", "other"}) {
    fs::create_directories(box.path(folder));
  }
  box.write("rocm/lib/libamdhip64.so", "");
  box.write("rocm/include/hip/hip_runtime.h", "");
  const std::string root = fs::canonical(box.path("rocm"));
  const auto check_uses = [&](const std::string& compiler, const Sandbox::Words& variables) {
    box.write(compiler, "#!/bin/sh\necho \"$0 $*\"\n");
    fs::permissions(box.path(compiler), fs::perms::owner_all);
    const Outcome outcome = box.run(cc({"--gpu=hip", "a.hip"}), variables);
    INFO(outcome.output);
    CHECK(outcome.says(compiler + ' '));
    const std::size_t rocms =
        outcome.output.find(" --rocm-path=" + root + " -isystem " + root + "/include ");
    CHECK(rocms != std::string::npos);
    CHECK(outcome.output.find("/src/include ") < rocms);
    CHECK(outcome.says(" -L" + root + "/lib "));
  };
  check_uses("other/clang", {"ROCM_PATH=" + root, "BELFRY_CXX=other/clang"});
  for (const char* compiler : {"rocm/bin/hipcc", "rocm/bin/amdclang++"}) {
    check_uses(compiler, {"ROCM_PATH=" + root});
    check_uses(compiler, {"ROCM_PATH=", "PATH=" + root + "/bin"});
  }
  CHECK(box.run(cc({"--gpu=hip", "a.hip"}), {"ROCM_PATH=other", "BELFRY_CXX=other/clang"})
            .says("other lacks HIP's headers (hip-dev) and HIP's runtime"));
}

TEST_CASE("options of GPU compilers reach each platform's compiler in its own spelling") {
  const Sandbox box;
  box.write("a.hip", "");
  box.write("echo", "#!/bin/sh\necho \" $* \"\n");
  fs::permissions(box.path("echo"), fs::perms::owner_all);
  const auto passes = [&](Sandbox::Words arguments, std::string_view wanted) {
    arguments.insert(arguments.end(), {"-E", "a.hip", "--rocm-path=/usr"});
    const Outcome outcome = box.run(cc(arguments), {"BELFRY_CXX=./echo"});
    CHECK_MESSAGE(outcome.says(wanted), outcome.output);
  };
  passes({"-Xcompiler", "-fPIC,-Wall", "-Xcompiler=-pthread"}, " -fPIC -Wall -pthread ");
  passes({"-Xcompiler", "-include", "-Xcompiler", "b.h"}, " -include b.h ");
  passes({"-Xarch_host", "-fopenmp", "-Xarch_device", "-O3", "-G"}, " -fopenmp -O3 -g ");
  passes({"-Xcompiler", "-Ofast", "--gpu=hip"}, " -Xarch_host -Ofast ");
  passes({"--gpu=hip", "--use_fast_math"}, " -fgpu-flush-denormals-to-zero ");
  passes({"--gpu=hip", "--default-stream", "per-thread", "-Xptxas", "-v", "-rdc=true"},
         " -fgpu-default-stream=per-thread -fgpu-rdc ");
  passes({"--gpu=cuda", "-fgpu-default-stream=per-thread", "-fgpu-flush-denormals-to-zero"},
         " --default-stream per-thread --ftz=true ");
  box.write("b.c", "");
  CHECK(box.run(cc({"--gpu=cuda", "-Xcompiler", "-fPIC,-O3", "-c", "b.c"}), {"BELFRY_CC=./echo"})
            .says(" -fPIC -O3 "));
}

TEST_CASE("a device variable that cannot have copies is refused by name") {
  const Sandbox box;
  const auto refuses = [&](std::string_view source, std::string_view cause) {
    box.write("a.cpp", "#include <hip/hip_runtime_api.h>\n" + std::string(source));
    const Outcome outcome = box.run(cc({"-fsyntax-only", "a.cpp"}));
    CHECK_MESSAGE((outcome.status == 1 && outcome.says("a.cpp:2:") && outcome.says(cause)),
                  outcome.output);
  };
  refuses("namespace a { struct n; } const int n = 1; __device__ int v(n);",
          "cannot tell the device variable v");
  refuses("__device__ int v; __device__ int& r = v;", "use a pointer");
  refuses("__device__ void f(int i) { switch (i) { static int v; case 0: ++v; } }",
          "a jump passes the static variable v");
}

TEST_CASE("make compiles and links separately, and rebuilds when a header changes") {
  const Sandbox box;
  write_two_languages(box);
  box.write("Makefile",
            "CPPFLAGS = -MMD\n"
            "main: main.o libanswer.a\n"
            "libanswer.a: answer.o\n\t$(AR) rcs $@ $^\n"
            "-include main.d answer.d\n");
  const Sandbox::Words make = {"make", "CC='" BELFRY_TOOL "' cc", "CXX='" BELFRY_TOOL "' cc"};
  box.must_run(make);
  CHECK(box.run({"./main"}).status == 42);

  box.write("answer.h", "#define ANSWER 43\n");
  fs::last_write_time(box.path("answer.h"),
                      fs::last_write_time(box.path("main")) + std::chrono::seconds(1));
  box.must_run(make);
  CHECK(box.run({"./main"}).status == 43);
}

TEST_CASE("CMake takes it as its C and C++ compiler") {
  const Sandbox box;
  write_two_languages(box);
  box.write("CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.25)\nproject(user C CXX)\n"
            "add_library(answer SHARED answer.c)\nadd_executable(main main.cpp)\n"
            "target_link_libraries(main answer)\n");
  const std::string compiler = BELFRY_TOOL ";cc";
  box.must_run({CMAKE_PROGRAM, "-B", "out", "-DCMAKE_C_COMPILER=" + compiler,
                "-DCMAKE_CXX_COMPILER=" + compiler});
  box.must_run({CMAKE_PROGRAM, "--build", "out"});
  CHECK(box.run({"out/main"}).status == 42);
}

TEST_CASE("response files nest, and sources with one name do not collide") {
  const Sandbox box;
  write_two_languages(box);
  box.write("other dir/main.cpp", "int unrelated() { return 0; }");
  box.write("outer", "main.cpp 'other dir/main.cpp'\n@inner");
  box.write("inner", R"(answer.c -std=c++17 -o "the"\ program)");
  box.must_run(cc({"@outer"}));
  CHECK(box.run({"./the program"}).status == 42);
}

TEST_CASE("each stage stops where gcc does and names its output as gcc does") {
  const Sandbox box;
  write_two_languages(box);
  CHECK(box.run(cc({"-E", "main.cpp"})).says("answer() == 42"));
  CHECK(box.must_run(cc({"-MM", "main.cpp"})) == "main.o: main.cpp answer.h\n");
  box.must_run(cc({"-fsyntax-only", "main.cpp"}));
  CHECK_FALSE(fs::exists(box.path("main.o")));
  box.must_run(cc({"-S", "main.cpp", "answer.c"}));
  CHECK(box.read("main.s").find("main:") != std::string::npos);

  fs::rename(box.path("main.cpp"), box.path("main.txt"));
  box.must_run(cc({"-E", "-x", "c++", "main.txt", "-MD", "-MF", "deps", "-MT", "t", "-omain.ii"}));
  CHECK(box.read("deps").starts_with("t: "));
  box.must_run(cc({"main.ii", "answer.s"}));
  CHECK(box.run({"./a.out"}).status == 42);
  CHECK(box.must_run(cc({"--version"})).starts_with("belfry cc "));
}

TEST_CASE("a bad command line gets one line that names the cause") {
  const Sandbox box;
  write_two_languages(box);
  box.write("loop", "@loop");
  const auto refuses = [&](const Sandbox::Words& arguments, std::string_view cause,
                           const Sandbox::Words& variables = {}) {
    const Outcome outcome = box.run(cc(arguments), variables);
    INFO(outcome.output);
    CHECK(outcome.status == 1);
    CHECK(outcome.says(cause));
    CHECK(outcome.output.find('\n') == outcome.output.size() - 1);
  };
  refuses({}, "no input files");
  refuses({"--gpu", "metal", "main.cpp"}, "cpu, hip or cuda");
  refuses({"absent.hip"}, "absent.hip: no such file");
  refuses({"main.cpp", "-o"}, "-o needs a value");
  refuses({"-c", "main.cpp", "answer.c", "-o", "x.o"}, "-o names one file");
  refuses({"main.cpp", "-o", "./main.cpp"}, "would overwrite the source");
  refuses({"main.cpp", "--use_fast_math"}, "--use_fast_math cannot be honoured with --gpu cpu");
  refuses({"main.cpp", "--default-stream", "per-thread"}, "name hipStreamPerThread");
  refuses({"main.cpp", "-Xarch_device", "-DA"}, "-Xarch_device -DA cannot");
  refuses({"main.cpp", "-Xcompiler", "-O2,-ffast-math"}, "host code and kernels alike");
  refuses({"main.cpp", "--gpu=cuda", "--offload-device-only"}, "only clang");
  refuses({"main.cpp", "-fdisable-tree-sancov"}, "would defeat the pre-emption");
  refuses({"main.cpp", "--check", "-Xcompiler", "-fsanitize=address"}, "cannot be combined");
  refuses({"@loop"}, "includes itself");
  refuses({"@absent"}, "cannot read absent");
  refuses({"main.cpp"}, "BELFRY_CXX must name one program", {"BELFRY_CXX=no-such-compiler"});
  refuses({"answer.c"}, "BELFRY_CC must name one program", {"BELFRY_CC=gcc -O2"});
  refuses({"--gpu=cuda", "main.cpp"}, "install the CUDA toolkit", {"PATH=/nowhere"});
  refuses({"--gpu=hip", "main.cpp"}, "install clang-19", {"PATH=/nowhere", "ROCM_PATH=/usr"});
  refuses({"main.cpp"}, "set TMPDIR", {"TMPDIR=/nowhere"});
}

TEST_CASE("temporary files are private, and gone after a signal") {
  const int signal = [] {
    SUBCASE("Ctrl-C") { return SIGINT; }
    SUBCASE("termination") { return SIGTERM; }
    return 0;
  }();
  const Sandbox box;
  write_two_languages(box);
  box.write("slow", "#!/bin/sh\n: > \"$TMPDIR/left\"\necho > started\nexec sleep 200\n");
  fs::permissions(box.path("slow"), fs::perms::owner_all);
  REQUIRE(mkfifo(box.path("started").c_str(), 0600) == 0);

  const pid_t driver = box.start(cc({"main.cpp"}), {"BELFRY_CXX=./slow"});
  box.read("started");
  const fs::directory_iterator entry(box.temporary());
  REQUIRE(entry != fs::directory_iterator());
  CHECK(entry->status().permissions() == fs::perms::owner_all);
  kill(driver, signal);
  CHECK(box.finish(driver).status == -signal);
  CHECK(fs::is_empty(box.temporary()));
}
