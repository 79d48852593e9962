// The name of each output, and making sure that none of them costs the user a file.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "pixlane/convert.hpp"

namespace pixlane::converting {

/// Whether an output of this name is there already. A stream never is, wherever it leads.
bool is_written(const std::string& output);

class OutputNames {
 public:
  /// The options must outlive it.
  OutputNames(const NamedOutput& output, const BatchOptions& options);

  [[nodiscard]] bool one_for_each_page() const { return pattern_.find("{page}") != std::string::npos; }
  [[nodiscard]] bool keeps_extension(const InputFile& input) const {
    return input.output.empty() && pattern_.ends_with("{ext}");
  }
  /// Once it is reserved: whether inputs share their outputs, which then hold all their tables.
  [[nodiscard]] bool gathers() const { return gathers_; }
  /// Whether names come from the inputs, so that their folders are made as needed.
  [[nodiscard]] bool varies() const;
  [[nodiscard]] std::string name(const InputFile& input, int page, int page_count) const;
  /// With `{page}` left as it is.
  [[nodiscard]] std::string name(const InputFile& input) const { return filled(input, "{page}"); }

  /// Throws `NameClash` unless every page has an output of its own, which is no input. It drops an input that is
  /// listed twice.
  void reserve(std::vector<InputFile>& inputs);
  /// For resuming: drops an input that was found in a folder and is the output of another.
  void drop_earlier_results(std::vector<InputFile>& inputs) const;
  /// Once both are reserved: throws `NameClash` if another result would be written to one of its names.
  void refuse_clashes_with(const OutputNames& other) const;
  /// The same check for one name, since those of a stream's pages cannot be known beforehand. Any thread may call it.
  void check(const InputFile& input, const std::string& output) const;

 private:
  /// A device and an inode. It also sees through a file system that ignores letter case.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  [[nodiscard]] std::string filled(const InputFile& input, const std::string& page) const;
  static std::optional<FileId> id_of(const std::string& path, int standard_descriptor);
  [[nodiscard]] std::vector<std::string> names(const InputFile& input) const;

  const BatchOptions& options_;
  std::string pattern_;
  bool holds_tables_;
  bool gathers_ = false;
  std::set<FileId> sources_;
  std::map<std::string, std::string> writers_;  // From each output's one true spelling to its input.
};

}  // namespace pixlane::converting
