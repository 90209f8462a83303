// rocSHMEM's header of debugging aids. Belfry has no debug_print_cq or debug_print_sq: see
// docs/rocshmem.md.
#pragma once

#include <rocshmem/detail/types.hpp>
