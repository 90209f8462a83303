#include "tests/bench/suites.hpp"

namespace belfry::bench {

void measure_seeds(Report& /*report*/) {}

}  // namespace belfry::bench
