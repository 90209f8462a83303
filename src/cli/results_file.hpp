// A file that a command writes for the user, such as a timeline.
#pragma once

#include <fstream>
#include <string>

namespace belfry::cli {

/// Replaces its file only once it is whole, and never one of another format. Throws Error.
class ResultsFile {
 public:
  struct Format {
    const char* noun;
    bool (*recognizes)(std::istream& file);
  };

  /// Tells before a long run whether its results would be refused. It changes nothing.
  static void require_writable(const std::string& path, const Format& format);

  ResultsFile(std::string path, const Format& format);
  ~ResultsFile();
  ResultsFile(const ResultsFile&) = delete;
  ResultsFile& operator=(const ResultsFile&) = delete;

  std::ostream& out() { return out_; }
  void commit();

 private:
  std::string path_;
  Format format_;
  std::string draft_;  ///< Empty for a device, a pipe or a link, which is written in place.
  std::ofstream out_;
};

}  // namespace belfry::cli
