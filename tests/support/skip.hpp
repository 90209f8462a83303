#pragma once

namespace belfry::test {

/// Has the running case counted as skipped, not passed, unless it fails. The reason is printed.
/// A program in which no case passed and none failed exits with 77, which CTest reports as a skip.
void skip(const char* reason);

}  // namespace belfry::test
