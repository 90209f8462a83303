// rocSHMEM's header of puts and gets.
#pragma once

#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/transfers.hpp>
