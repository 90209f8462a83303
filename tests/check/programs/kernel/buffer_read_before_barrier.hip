// A PE reads its symmetric buffer while another's put is on its way. The twin waits for a barrier.
// check: -n 2 => race
// memory: of the 64 bytes registered
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox) {
  rocshmem_int_p(inbox + 3, 5, pe.next);  // here
  if (pe.fixed) rocshmem_barrier_all();
  expect(pe, inbox[3] == 5);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  auto* memory = on_device<char>(8192);
  char* page = memory + (0 - reinterpret_cast<std::uintptr_t>(memory)) % 4096;
  kernel<<<1, 1>>>(pe, static_cast<int*>(rocshmem_buffer_register_symmetric(page, 64)));
  return finish();
}
