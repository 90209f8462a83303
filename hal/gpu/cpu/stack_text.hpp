// A lane's call stack as the program's author wants to read it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "hal/base/symbols.hpp"

namespace belfry::hal::executor {

struct StackText {
  /// The function of Belfry or HIP that the program has called. Empty if it is in its own code.
  std::string callee;
  /// Whether the lane has polled in vain, or sleeps.
  bool pauses = false;
  /// The program's frames, the innermost first, each on an indented line.
  std::string frames;
};

class StackReader {
 public:
  /// Looks up all of `places` at once, which is much quicker than one stack at a time.
  explicit StackReader(std::vector<CodePlace> places);

  /// Each place of `stack` must have been given to the constructor.
  [[nodiscard]] StackText read(std::span<const CodePlace> stack) const;

 private:
  std::map<CodePlace, std::vector<SourceFrame>> frames_;
};

}  // namespace belfry::hal::executor
