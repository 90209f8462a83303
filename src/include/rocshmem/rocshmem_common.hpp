// rocSHMEM's header of handles and constants.
#pragma once

#include <rocshmem/detail/types.hpp>
