// rocSHMEM's header of handles and constants.
#pragma once

#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/teams.hpp>
