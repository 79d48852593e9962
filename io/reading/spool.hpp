// Decoded pixels that wait in a temporary file, for a reader that wants them in another order than the decoder's.
#pragma once

#include "pixlane/image.hpp"
#include "support/files/atomic_file.hpp"

namespace pixlane::codecs {

/// The file holds columns a few hundred pixels wide, one after another, so any rectangle is a few long runs of it.
class Spool {
 public:
  /// About what it takes in memory.
  static constexpr std::size_t working_bytes = std::size_t{1} << 20;

  /// For any number of pages of this size and interleaved format.
  explicit Spool(const ImageSpec& page);
  /// Whether the temporary folder has room for so many bytes.
  static bool has_room_for(std::uint64_t bytes);

  void write(int page, int top, const ImageView& rows);
  void read(int page, const Rect& rect, const ImageView& to);

 private:
  /// Calls `use(offset, run, common)` for each run of the file that has some of the rectangle. `run` is room for it.
  template <class Use>
  void each_run(int page, const Rect& rect, const Use& use);

  ImageSpec page_;
  core::File file_;
  Image run_;
};

}  // namespace pixlane::codecs
