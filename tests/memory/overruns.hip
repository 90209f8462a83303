// Stores to element INDEX of the 32 ints that PLACE names. Built with AddressSanitizer.
#include <string>
#include <string_view>

#include <belfry/runtime.hpp>

namespace {

constexpr int count = 32;

__global__ void store_in_shared(int which, int index) {
  __shared__ int first[count], second[count];  // NOLINT(readability-isolate-declaration)
  alignas(256) __shared__ int padded[count];
  extern __shared__ int dynamic[];
  int* const arrays[] = {first, second, padded, dynamic};
  arrays[which][index] = 1;
}

__global__ void store_in(int* object, int index) { object[index] = 1; }

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view place = argv[1];
  const int index = std::stoi(argv[2]);
  belfry::Runtime runtime;
  const belfry::Context context = runtime.context();
  const int next = (runtime.my_pe() + 1) % runtime.n_pes();
  int* const first = runtime.allocate<int>(count);
  int* const middle = runtime.allocate<int>(count);
  int* const last = runtime.allocate<int>(2 * count);

  if (place.starts_with("shared")) {
    store_in_shared<<<1, 1, count * sizeof(int)>>>(place.back() - '0', index);
  }
  if (place == "first") first[index] = 1;
  if (place == "kernel") store_in<<<1, 1>>>(middle, index);
  if (place == "put") context.p(middle + index, 1, next);
  if (place == "neighbour") context.ptr(middle, next)[index] = 1;
  if (place == "shrunk")
    static_cast<int*>(runtime.reallocate(last, count * sizeof(int)))[index] = 1;
  if (place == "odd") runtime.allocate<int>(count - 1)[index - 1] = 1;
  if (place == "freed") {
    runtime.free(middle);
    middle[index] = 1;
  }
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks)
  for (int i = 0; place == "leak" && i < index; ++i) *new int = i;
  const bool finished = hipDeviceSynchronize() == hipSuccess;
  context.barrier();
  return finished ? 0 : 2;
}
