#include "tests/bench/suites.hpp"

namespace belfry::bench {

void measure_scale(Report& /*report*/) {}

}  // namespace belfry::bench
