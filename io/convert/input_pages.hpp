// An open input, and the pages or frames of it that are wanted.
#pragma once

#include <fmt/core.h>

#include <utility>

#include "io/convert/page_range.hpp"
#include "support/printable.hpp"

namespace pixlane::converting {

struct InputPages {
  /// Throws `FileError` if a file lacks a page that is asked for.
  InputPages(const InputFile& its_file, const BatchOptions& options)
      : file(its_file), reader(file.path, options.raw, options.reading), range(reader, options) {
    if (reader.pages && range.last_named() >= range.count())
      throw FileError(fmt::format("{} has only {} page(s)", core::in_quotes(file.path), range.count()));
  }

  /// Calls `take(frame)` for each wanted frame of a video, until that returns false.
  template <class Take>
  void each_frame(const Take& take) {
    for (int page = 0, end = range.end(); page < end; ++page) {
      std::optional<Image> frame = reader.frames->read();
      if (!frame && page <= range.last_named())
        throw FileError(fmt::format("{} has only {} frame(s)", core::in_quotes(file.path), page));
      if (!frame || (range.has(page) && !take(std::move(*frame)))) return;
    }
  }

  const InputFile& file;
  InputReader reader;
  PageRange range;
};

}  // namespace pixlane::converting
