// Belfry's C++ API, in which every handle is explicit.
#pragma once

#include <belfry/allocator.hpp>
#include <belfry/batch.hpp>
#include <belfry/collectives.hpp>
#include <belfry/context.hpp>
#include <belfry/device_buffer.hpp>
#include <belfry/hal/base/error.hpp>
#include <belfry/lock.hpp>
#include <belfry/runtime.hpp>
#include <belfry/settings.hpp>
#include <belfry/stats.hpp>
#include <belfry/strided.hpp>
#include <belfry/tile.hpp>
