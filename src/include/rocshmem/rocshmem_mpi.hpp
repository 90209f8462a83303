// rocSHMEM's header of MPI's types.
#pragma once

#include <rocshmem/detail/mpi.hpp>
