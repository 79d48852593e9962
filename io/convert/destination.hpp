// Where the results of one input go: one file, a file for each page, or standard output.
#pragma once

#include <optional>
#include <string>

#include "io/convert/output_names.hpp"

namespace pixlane::converting {

class Destination {
 public:
  /// `own_format` is for standard output, and for a name that keeps an input's extension where that names no format.
  /// `WriteOptions::format` goes before it.
  Destination(const BatchOptions& options, const OutputNames& names, const InputFile& input, const PageRange& range,
              const std::string& own_format);

  /// They apply from the first `add`.
  [[nodiscard]] WriteOptions& writing() { return writing_; }
  /// Such as `PNG`.
  [[nodiscard]] std::string format() const { return writer_for(range_.first).format(); }
  /// Whether `skip_existing` finds this page done.
  [[nodiscard]] bool has(int page) const;
  /// Throws if such a result, or this many pages, cannot be written.
  void check(const ImageSpec& result) const;

  void add(int page, const ImageView& result, const Metadata& metadata);
  /// Until this is called, a file that takes every page does not appear.
  void finish();

 private:
  [[nodiscard]] std::string name(int page) const { return names_.name(input_, page, range_.count); }
  [[nodiscard]] bool piped() const { return name(range_.first) == standard_stream; }
  [[nodiscard]] bool makes_folders() const { return names_.varies() || options_.make_folders; }
  [[nodiscard]] ImageWriter writer_for(int page) const;
  [[noreturn]] void refuse_pages(const ImageSpec& result) const;

  const BatchOptions& options_;
  const OutputNames& names_;
  const InputFile& input_;
  PageRange range_;
  WriteOptions writing_;
  std::optional<ImageWriter> writer_;
};

}  // namespace pixlane::converting
