// rocSHMEM's header of signals.
#pragma once

#include <rocshmem/detail/runtime.hpp>
#include <rocshmem/detail/synchronization.hpp>
#include <rocshmem/detail/transfers.hpp>
