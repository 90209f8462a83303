// A PE for start_test.cpp, built without MPI. Its arguments are one of:
//   launcher                   start as the launcher says
//   ptr                        the same, and exit with 0 if the host gets an address for each PE
//   ACTION ID RANK SIZE TOKEN  start by a unique ID, in hexadecimal
#include <csignal>
#include <string>
#include <vector>

#include "tests/rocshmem/ring.hpp"

using namespace rocshmem;

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& action = words.at(0);
  if (action == "launcher") {
    const int early_rank = rocshmem_my_pe();
    rocshmem_init();
    belfry::test::pass_round(early_rank);
    rocshmem_finalize();
    return 0;
  }

  if (action == "ptr") {
    rocshmem_init();
    void* object = rocshmem_malloc(1);
    const void* own = rocshmem_ptr(object, rocshmem_my_pe());
    const void* other = rocshmem_ptr(object, 1 - rocshmem_my_pe());
    rocshmem_finalize();
    return own == object && other != nullptr && other != object ? 0 : 3;
  }

  rocshmem_uniqueid_t id{};
  for (std::size_t i = 0; i < id.size(); ++i) {
    id.at(i) = static_cast<std::uint8_t>(std::stoi(words.at(1).substr(2 * i, 2), nullptr, 16));
  }
  rocshmem_init_attr_t attr{};
  rocshmem_set_attr_uniqueid_args(std::stoi(words.at(2)), std::stoi(words.at(3)), &id, &attr);
  if (rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr) != ROCSHMEM_SUCCESS) return 2;
  auto* word = static_cast<int*>(rocshmem_malloc(sizeof(int)));
  if (action == "die") std::raise(SIGKILL);
  if (action == "abort") MPI_Abort(MPI_COMM_WORLD, 7);
  if (action == "wait") rocshmem_int_wait_until(word, ROCSHMEM_CMP_EQ, 1);
  if (action == "stray") rocshmem_int_p(word, 1, 99);
  belfry::test::pass_round(std::stoi(words.at(4)));
  rocshmem_finalize();
}
