// rocSHMEM's header of puts and gets by a wave or a work-group.
#pragma once

#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/transfers.hpp>
