// EXIF and MPF blocks are both small TIFF files: a byte order, and a directory of 12-byte entries.
#include "io/codecs/exif.hpp"

#include <algorithm>
#include <cstdint>

#include "io/source.hpp"

namespace pixlane::codecs {
namespace {

using namespace std::string_view_literals;

enum Tag : std::uint16_t {
  orientation = 0x0112,
  x_resolution = 0x011A,
  y_resolution = 0x011B,
  resolution_unit = 0x0128,
  picture_entries = 0xB002,
};

// A block's first directory. Whatever lies outside the block reads as 0.
class Directory {
 public:
  explicit Directory(std::string_view block) : big_endian_(block.starts_with("MM\0*"sv)) {
    if (big_endian_ || block.starts_with("II*\0"sv)) block_ = block;
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::size_t bytes) const {
    return offset + bytes <= block_.size() ? number_from(block_.substr(offset, bytes), big_endian_) : 0;
  }

  [[nodiscard]] std::uint64_t integer(Tag tag) const {
    constexpr int short_type = 3;
    const std::uint64_t at = entry(tag);
    return number(at + 8, number(at + 2, 2) == short_type ? 2 : 4);
  }

  [[nodiscard]] double ratio(Tag tag) const {
    constexpr int rational_type = 5;
    if (number(entry(tag) + 2, 2) != rational_type) return 0;
    const std::uint64_t divisor = number(integer(tag) + 4, 4);
    return divisor == 0 ? 0 : static_cast<double>(number(integer(tag), 4)) / static_cast<double>(divisor);
  }

  [[nodiscard]] std::uint64_t count(Tag tag) const { return std::min(number(entry(tag) + 4, 4), block_.size()); }

 private:
  // Where the tag's entry starts, or the block's end.
  [[nodiscard]] std::uint64_t entry(Tag tag) const {
    const std::uint64_t first = number(4, 4) + 2;
    const std::uint64_t end = std::min(first + 12 * number(first - 2, 2), block_.size());
    for (std::uint64_t at = first; at < end; at += 12) {
      if (number(at, 2) == tag) return at;
    }
    return block_.size();
  }

  bool big_endian_;
  std::string_view block_;
};

}  // namespace

void read_exif(std::string_view block, PageInfo& page) {
  constexpr std::string_view prefix = "Exif\0\0"sv;
  if (block.starts_with(prefix)) block.remove_prefix(prefix.size());
  const Directory directory(block);
  if (const std::uint64_t turn = directory.integer(orientation); turn >= 1 && turn <= 8)
    page.orientation = static_cast<int>(turn);
  const std::uint64_t unit = directory.integer(resolution_unit);  // None, inches (the default) or centimetres.
  if (page.metadata.x_dpi > 0 || unit == 1) return;
  page.metadata.x_dpi = directory.ratio(x_resolution) * (unit == 3 ? 2.54 : 1);
  page.metadata.y_dpi = directory.ratio(y_resolution) * (unit == 3 ? 2.54 : 1);
}

int count_further_pictures(std::string_view index) {
  constexpr int entry_bytes = 16;
  constexpr int preview_class = 1;
  const Directory directory(index);
  const std::uint64_t first = directory.integer(picture_entries);
  const std::uint64_t end = first + directory.count(picture_entries);
  int pictures = 0;
  for (std::uint64_t at = first + entry_bytes; at < end; at += entry_bytes)
    pictures += (directory.number(at, 4) >> 16 & 0xFF) != preview_class ? 1 : 0;
  return pictures;
}

}  // namespace pixlane::codecs
