// Scratch folders, and running programs.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::test {

/// A new folder that is removed with its contents.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  std::filesystem::path put(std::string_view name, std::string_view content) const;
  /// Sorted.
  [[nodiscard]] std::vector<std::string> names() const;

  struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
  };
  /// Runs a shell command in the folder, with the programs of this build first on the path.
  Outcome run(const std::string& command) const;

 private:
  std::filesystem::path path_;
};

std::string content_of(const std::filesystem::path& path);

}  // namespace pixlane::test
