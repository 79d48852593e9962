// Rows that come in any numbers, handed on in fixed ones.
#pragma once

#include <algorithm>

#include "pixlane/image.hpp"

namespace pixlane::codecs {

/// A page's last batch may be shorter, and another page of its size may follow. Rows are copied only where they must
/// wait.
class RowBatches {
 public:
  RowBatches(const ImageSpec& page, int batch_rows) : page_(page), batch_rows_(batch_rows) {}

  /// Calls `take(batch)` for each that the rows complete.
  template <class Take>
  void add(const ImageView& rows, const Take& take) {
    for (int done = 0; done < rows.height();) {
      const int wanted = std::min(batch_rows_, page_.height - top_);
      const int count = std::min(wanted - waiting_, rows.height() - done);
      const ImageView own = rows.region({0, done, page_.width, count});
      done += count;
      if (count < wanted) {
        if (held_.empty()) held_ = Image({page_.width, std::min(batch_rows_, page_.height), page_.format});
        copy(own, held_.view().region({0, waiting_, page_.width, count}));
        waiting_ += count;
        if (waiting_ < wanted) return;
      }
      take(count < wanted ? held_.view().region({0, 0, page_.width, wanted}) : own);
      waiting_ = 0;
      top_ = (top_ + wanted) % page_.height;
    }
  }

 private:
  ImageSpec page_;
  int batch_rows_;
  Image held_;
  int top_ = 0;
  int waiting_ = 0;
};

}  // namespace pixlane::codecs
