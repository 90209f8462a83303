#pragma once

#include "src/cli/cc/positions/body.hpp"

namespace belfry::cli::driver::positions {

/// Gives the function a frame, and its statements their places. `hidden`: its calls are no events.
void follow_function(Body& body, const Function& function, bool hidden);

}  // namespace belfry::cli::driver::positions
