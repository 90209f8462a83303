// A member of the archive to itself, since a program without OpenMP may have its own such function.
#include "sim/check/hooks/openmp.hpp"

extern "C" {

int __real_omp_get_thread_num();
int __wrap_omp_get_thread_num() {
  if (auto* task = belfry::sim::check::openmp::membership.task) task->knows_thread = true;
  return __real_omp_get_thread_num();
}
}
