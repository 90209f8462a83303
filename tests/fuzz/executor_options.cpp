// The library reads these from the environment, on which no finding may depend.
#include <belfry/hal/executor.hpp>

belfry::hal::executor::Options belfry::hal::executor::process_options() { return {}; }
