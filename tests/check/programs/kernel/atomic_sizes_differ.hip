// Two counters packed in a word are updated whole by one PE and by halves by the other. In the twin
// both update the whole.
// check: -n 2 => atomicity
#include "pair.hpp"

__global__ void kernel(Pe pe, uint64_t* packed) {
  auto* halves = reinterpret_cast<unsigned*>(packed);
  if (pe.me == 0 || pe.fixed) {
    rocshmem_uint64_atomic_add(packed, uint64_t{1} << 32, 0);  // here
  } else {
    rocshmem_uint_atomic_add(&halves[1], 1, 0);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  auto* packed = symmetric<uint64_t>();
  kernel<<<1, 2>>>(pe, packed);
  settle();
  if (pe.me == 0) expect(pe, *packed >> 32 == 4);
  return finish();
}
