// rocSHMEM's header of atomics.
#pragma once

#include <rocshmem/detail/atomics.hpp>
#include <rocshmem/detail/runtime.hpp>
