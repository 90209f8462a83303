// A PE that goes wrong as told: misbehaving_pe WHAT host|kernel
//
//   bad-pe, not-symmetric   every PE makes that mistake at once
//   wait                    each PE prints its process id once it is waiting, and waits for ever
//   crash                   likewise, but the last PE then dies of SIGSEGV
#include <hip/hip_runtime.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <belfry/runtime.hpp>

namespace {

enum class Act : std::uint8_t { bad_pe, not_symmetric, wait };

struct Words {
  std::uint64_t waiting;
  std::uint64_t never;
};

BELFRY_HD void act(belfry::Context context, Act what, Words* words) {
  std::uint64_t own = 0;
  if (what == Act::bad_pe) context.p(&words->never, 1, context.n_pes());
  if (what == Act::not_symmetric) context.p(&own, 1, 0);
  context.signal(&words->waiting, 1, belfry::SignalOp::set, context.my_pe());
  context.wait_until(&words->never, belfry::Cmp::eq, 2);
}

__global__ void act_in_kernel(belfry::Context context, Act what, Words* words) {
  act(context, what, words);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string_view name = argv[1];
  const Act what = name == "bad-pe"          ? Act::bad_pe
                   : name == "not-symmetric" ? Act::not_symmetric
                                             : Act::wait;
  belfry::Runtime runtime;
  const belfry::Context context = runtime.context();
  auto* words = runtime.allocate<Words>(1);
  if (std::string_view(argv[2]) == "host") act(context, what, words);

  hipLaunchKernelGGL(act_in_kernel, dim3(2), dim3(96), 0, nullptr, context, what, words);
  if (what == Act::wait) {
    context.wait_until(&words->waiting, belfry::Cmp::eq, 1);
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    context.sync();
  }
  if (name == "crash" && runtime.my_pe() == runtime.n_pes() - 1) {
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would report it.
    std::raise(SIGSEGV);
  }
  return hipDeviceSynchronize() == hipSuccess ? EXIT_SUCCESS : EXIT_FAILURE;
}
