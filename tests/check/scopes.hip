// Runs each case of scopes.hpp as a job.
#include <hip/hip_runtime.h>

#include <cstdlib>

#include <belfry/cluster.hpp>

#include "tests/check/scopes.hpp"

namespace {

using namespace belfry::test::scopes;
using Form = Side::Form;

struct Words {
  long data;
  long flag;
  long copy;
};

void must(hipError_t status) {
  if (status != hipSuccess) std::exit(2);
}

__host__ __device__ int number_of(Scope scope) {
  return __HIP_MEMORY_SCOPE_SINGLETHREAD + static_cast<int>(scope);
}

__device__ void fence(Side side) {
  constexpr const char* names[] = {"singlethread", "wavefront", "workgroup", "agent", ""};
  __builtin_amdgcn_fence(side.order, names[static_cast<int>(side.scope)]);
}

__device__ void give(Words* words, Side side) {
  words->data = 1;
  if (side.form == Form::atomic) {
    __hip_atomic_store(&words->flag, 1, side.order, number_of(side.scope));
  } else if (side.form == Form::update) {
    __hip_atomic_exchange(&words->flag, 1, side.order, number_of(side.scope));
  } else {
    if (side.form == Form::fenced) fence(side);
    *static_cast<volatile long*>(&words->flag) = 1;
  }
}

__device__ long poll(Words* words, Side side) {
  if (side.form == Form::atomic)
    return __hip_atomic_load(&words->flag, side.order, number_of(side.scope));
  if (side.form == Form::update)
    return __hip_atomic_exchange(&words->flag, 0, side.order, number_of(side.scope));
  return *static_cast<volatile long*>(&words->flag);
}

__device__ void take(Words* words, Side side) {
  while (poll(words, side) == 0) __builtin_amdgcn_s_sleep(1);
  if (side.form == Form::fenced) fence(side);
  words->copy = words->data;
}

constexpr unsigned nobody = ~0U;

__global__ void hand_over(Words* words, Case how, unsigned giver, unsigned taker) {
  const unsigned me = blockIdx.x * blockDim.x + threadIdx.x;
  if (me == giver) give(words, how.sender());
  if (me == taker) take(words, how.receiver());
}

void launch_apart(Words* words, const Case& how) {
  hipStream_t streams[2] = {};
  for (const int i : {0, 1}) {
    must(hipSetDevice(how.apart == Apart::devices ? i : 0));
    must(hipStreamCreateWithFlags(&streams[i], hipStreamNonBlocking));
    hand_over<<<1, 1, 0, streams[i]>>>(words, how, i == 0 ? 0 : nobody, i == 0 ? nobody : 0);
  }
  for (hipStream_t stream : streams) {
    must(hipStreamSynchronize(stream));
    must(hipStreamDestroy(stream));
  }
  must(hipSetDevice(0));
}

void run(belfry::Runtime& runtime, const Case& how) {
  auto* words = runtime.allocate<Words>(1);
  const belfry::Context context = runtime.context();
  if (runtime.my_pe() == 1 && how.apart == Apart::pes) {
    hand_over<<<1, 1>>>(context.ptr(words, 0), how, 0, nobody);
  } else if (runtime.my_pe() == 1) {
    context.p(&words->data, 1L, 0);
    context.fence();
    context.p(&words->flag, 1L, 0);
  } else if (how.apart == Apart::lanes || how.apart == Apart::waves) {
    const unsigned taker = how.apart == Apart::lanes ? 1 : 32;
    hand_over<<<1, taker + 1>>>(words, how, 0, taker);
  } else if (how.apart == Apart::blocks) {
    hand_over<<<2, 1>>>(words, how, 0, 1);
  } else if (how.apart == Apart::streams || how.apart == Apart::devices) {
    launch_apart(words, how);
  } else if (how.apart == Apart::to_host) {
    hand_over<<<1, 1>>>(words, how, 0, nobody);
    while (__atomic_load_n(&words->flag, __ATOMIC_ACQUIRE) == 0) {
    }
    words->copy = words->data;
  } else {
    hand_over<<<1, 1>>>(words, how, nobody, 0);
    if (how.apart == Apart::from_host) {
      words->data = 1;
      __atomic_store_n(&words->flag, 1, __ATOMIC_RELEASE);
    }
  }
  must(hipDeviceSynchronize());
  context.barrier();
}

}  // namespace

int main() {
  for (const Case& how : every_case()) {
    belfry::Settings settings;
    settings.heap_size = 1 << 20;
    settings.contexts = settings.host_contexts = 1;
    settings.pes_per_node = how.apart == Apart::pes ? 2 : 1;
    settings.executor.wave_size = 32;
    belfry::Cluster(how.apart >= Apart::pes ? 2 : 1, settings).run([&](belfry::Runtime& runtime) {
      run(runtime, how);
    });
  }
}
