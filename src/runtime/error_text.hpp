#pragma once

#include <cstddef>
#include <span>
#include <string>

#include <belfry/hal/base/error_channel.hpp>

namespace belfry {

/// Says what went wrong and what to change. `heap` is the part of the heap that is in use.
std::string describe(const hal::DeviceError& error, std::span<const std::byte> heap);

}  // namespace belfry
