// Decoded pixels that wait in a temporary file.
#include "io/reading/spool.hpp"

#include <unistd.h>

#include <algorithm>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {
namespace {

constexpr int column_width = 256;

template <class Call>
void transfer(const Call& call, std::FILE* file, std::span<std::byte> bytes, std::uint64_t offset) {
  while (!bytes.empty()) {
    const ssize_t done = call(fileno(file), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0)
      throw FileError("its pixels cannot be kept in the temporary folder, which TMPDIR names: " +
                      std::generic_category().message(done < 0 ? errno : EIO));
    bytes = bytes.subspan(done);
    offset += done;
  }
}

}  // namespace

Spool::Spool(const ImageSpec& page) : page_(page), file_(core::scratch_file()) {
  const ImageSpec row{std::min(column_width, page.width), 1, page.format};
  run_ = Image(
      {row.width, static_cast<int>(std::min<std::size_t>(working_bytes / row.bytes(), page.height)), page.format});
}

bool Spool::has_room_for(std::uint64_t bytes) { return bytes < core::scratch_room() / 10 * 9; }

template <class Use>
void Spool::each_run(int page, const Rect& rect, const Use& use) {
  const std::uint64_t pixel_bytes = page_.format.plane_pixel_bytes();
  for (int left = rect.x / column_width * column_width; left < rect.right(); left += column_width) {
    const int width = std::min(column_width, page_.width - left);
    const int first = std::max(left, rect.x);
    for (int top = rect.y; top < rect.bottom(); top += run_.height()) {
      throw_if_stopped();
      const ImageView run(run_.bytes().data(), {width, std::min(run_.height(), rect.bottom() - top), page_.format});
      const Rect common{first, top, std::min(left + width, rect.right()) - first, run.height()};
      use(page * page_.bytes() +
              (std::uint64_t{1} * left * page_.height + std::uint64_t{1} * top * width) * pixel_bytes,
          run, common);
    }
  }
}

void Spool::write(int page, int top, const ImageView& rows) {
  each_run(page, {0, top, rows.width(), rows.height()},
           [&](std::uint64_t offset, const ImageView& run, const Rect& common) {
             copy(rows.region({common.x, common.y - top, common.width, common.height}), run);
             transfer(pwrite, file_.get(), bytes_of(run), offset);
           });
}

void Spool::read(int page, const Rect& rect, const ImageView& to) {
  each_run(page, rect, [&](std::uint64_t offset, const ImageView& run, const Rect& common) {
    transfer(pread, file_.get(), bytes_of(run), offset);
    copy(run.region({common.x % column_width, 0, common.width, common.height}),
         to.region({common.x - rect.x, common.y - rect.y, common.width, common.height}));
  });
}

}  // namespace pixlane::codecs
