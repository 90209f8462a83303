#pragma once

#include <cstdio>

#include <rocshmem/rocshmem.hpp>

namespace belfry::test {

/// Gives `token` to the next PE, and prints "RANK/SIZE got TOKEN" for the one that came.
inline void pass_round(int token) {
  using namespace rocshmem;
  auto* word = static_cast<int*>(rocshmem_malloc(sizeof(int)));
  rocshmem_int_p(word, token, (rocshmem_my_pe() + 1) % rocshmem_n_pes());
  rocshmem_barrier_all();
  std::printf("%d/%d got %d%s\n", rocshmem_my_pe(), rocshmem_n_pes(), *word,
              rocshmem_n_pes() > 1 && rocshmem_query_backend_type() == BackendType::IPC_BACKEND
                  ? " by IPC"
                  : "");
  rocshmem_free(word);
}

}  // namespace belfry::test
