// rocSHMEM's header of waits and tests.
#pragma once

#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/synchronization.hpp>
