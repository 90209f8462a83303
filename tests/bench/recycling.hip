#include "tests/bench/suites.hpp"

namespace belfry::bench {

void measure_recycling(Report& /*report*/) {}

}  // namespace belfry::bench
