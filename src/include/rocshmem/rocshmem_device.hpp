// rocSHMEM's header of the tile calls' definitions, which here come with their declarations.
#pragma once

#include <rocshmem/rocshmem_TILE.hpp>
