// Each PE puts its columns of a matrix, but one too many, which is the other's. The twin's tiles
// only touch.
// check: -n 2 => race
#include "pair.hpp"

struct Matrix {
  using element_type = int;
  static constexpr int ndim = 2;
  int* data;
  [[nodiscard]] __device__ int* data_handle() const { return data; }
  [[nodiscard]] __device__ static int stride(int dim) { return dim == 0 ? 5 : 1; }
};

struct Corner {
  int at[2];
  [[nodiscard]] __device__ int get(int dim) const { return at[dim]; }
};

__global__ void kernel(Pe pe, Matrix whole, Matrix own) {
  const Corner end{{3, 2 * pe.me + (pe.fixed ? 2 : 3)}};
  rocshmem_tile_put(whole, own, Corner{{0, 2 * pe.me}}, end, 0, 0);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* whole = symmetric<int>(15);
  int* own = symmetric<int>(15);
  std::fill_n(own, 15, pe.me + 1);
  kernel<<<1, 1>>>(pe, Matrix{whole}, Matrix{own});
  settle();
  expect(pe, pe.me != 0 || (whole[11] == 1 && whole[12] == 2));
  return finish();
}
