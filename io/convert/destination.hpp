// Where the results of one input go: one file, a file for each page, or standard output.
#pragma once

#include <optional>
#include <string>

#include "io/convert/batch.hpp"
#include "io/convert/page_range.hpp"

namespace pixlane::converting {

/// Without the options of tiles, pyramids, progression and subsampling that a file of this name has no use for.
WriteOptions suited_to(const std::string& name, WriteOptions options);

class Destination {
 public:
  /// `own_format` is for standard output, and for a name that keeps an input's extension where that names no format.
  /// `WriteOptions::format` goes before it.
  Destination(const Batch& batch, const OutputNames& names, const InputFile& input, PageRange range,
              const std::string& own_format);

  /// They apply from the first `add`.
  [[nodiscard]] WriteOptions& writing() { return writing_; }
  /// Such as `PNG`.
  [[nodiscard]] std::string format() const { return writer_for(range_.first()).format(); }
  /// Whether `skip_existing` finds this page done.
  [[nodiscard]] bool has(int page) const;
  /// Throws if such a result, or this many pages, cannot be written. `bands` is as in `PageInfo`.
  void check(const ImageSpec& result, int bands) const;
  /// These two are as in `ImageWriter`.
  [[nodiscard]] Metadata kept(const Metadata& metadata, Format format) const {
    return writer_for(range_.first()).kept(metadata, format);
  }
  [[nodiscard]] std::uint64_t working_memory(const ImageSpec& result) const {
    return writer_for(range_.first()).working_memory(result);
  }
  /// Whether it is CSV or JSON.
  [[nodiscard]] bool holds_only_tables() const { return format() == "CSV" || format() == "JSON"; }

  void add(int page, Image result, const Metadata& metadata);
  /// In place of `add`, for a result that comes in parts: its rows or, for many bands, the table of each.
  void begin(int page, const PageInfo& result);
  void add_part(int band, const ImageView& part);
  void end();

  /// Until this is called, a file that takes every page does not appear.
  void finish();

 private:
  [[nodiscard]] std::string name(int page) const { return names_.name(input_, page, range_.count()); }
  [[nodiscard]] bool piped() const { return name(range_.first()) == standard_stream; }
  [[nodiscard]] bool makes_folders() const { return names_.varies() || options_.make_folders; }
  [[nodiscard]] ImageWriter writer_for(int page) const;
  [[nodiscard]] bool gathers_pages() const;
  void make_way(int page) const;
  ImageWriter& writer_of_page(int page, const ImageSpec& result);
  [[noreturn]] void refuse_pages(const ImageSpec& result) const;

  const BatchOptions& options_;
  GatheredTables& gathered_;
  const OutputNames& names_;
  const InputFile& input_;
  PageRange range_;
  WriteOptions writing_;
  std::optional<ImageWriter> writer_;
  std::vector<PageTable> tables_;
  int page_ = 0;  // With the next, of the result that comes in parts.
  bool has_bands_ = false;
};

}  // namespace pixlane::converting
