#pragma once

namespace belfry::test {

/// Has the running case counted as skipped, not passed, unless it fails. The reason is printed.
/// A program in which no case passed and none failed exits with 77, which CTest reports as a skip.
void skip(const char* reason);

/// Skips the running case and gives true if this build has a sanitizer, which rules out `--check`.
inline bool skip_unless_checkable() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip("--check cannot be combined with this build's sanitizer");
  return true;
#else
  return false;
#endif
}

}  // namespace belfry::test
