// rocSHMEM's header of tiles.
#pragma once

#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/tiles.hpp>
