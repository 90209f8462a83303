// rocSHMEM's header of collectives.
#pragma once

#include <rocshmem/detail/collectives.hpp>
#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/streams.hpp>
#include <rocshmem/detail/synchronization.hpp>
