// One rectangle of a page after another.
#include "io/streaming/page_parts.hpp"

#include <algorithm>
#include <cstring>

#include "io/orientation.hpp"

namespace pixlane::streaming {

using codecs::Access;

PageParts::PageParts(codecs::Reader& reader, int page)
    : reader_(reader),
      stored_(reader.attempt([&] { return reader.page(page); })),
      info_(reader.attempt([&] { return reader.info(stored_); })),
      orientation_(reader.orientation_of(stored_)) {
  stored_.lose_place();
}

Rect PageParts::blocks_under(const Rect& part, bool spooled) const {
  const Rect rect = reader_.stored_rect(stored_, part);
  const codecs::Header& own = header();
  if (spooled || own.access == Access::whole) return rect;
  const int width = own.access == Access::rows_in_order ? own.spec.width : own.block_width;
  const int left = rect.x / width * width;
  const int top = rect.y / own.block_height * own.block_height;
  return {left, top, std::min(core::round_up(rect.right(), width), own.spec.width) - left,
          std::min(core::round_up(rect.bottom(), own.block_height), own.spec.height) - top};
}

Window PageParts::window_after(const Rect& held, const Rect& part, bool spooled) const {
  const Rect needed = reader_.stored_rect(stored_, part);
  const Rect blocks = blocks_under(part, spooled);
  const bool follows =
      needed.x >= held.x && needed.right() <= held.right() && needed.y >= held.y && needed.y <= held.bottom();
  if (follows && needed.bottom() <= held.bottom()) return {held, held.height};
  if (!follows || blocks.width < held.width / 2) return {blocks};
  return {{held.x, needed.y, held.width, blocks.bottom() - needed.y}, held.bottom() - needed.y};
}

std::uint64_t PageParts::decoder_bytes() const {
  return header().working_bytes + (header().access == Access::whole ? header().spec.bytes() : 0);
}

void PageParts::spool(const std::function<void(double share)>& progress) {
  reader_.attempt([&] { stored_.spool(progress); });
}

void PageParts::start(std::uint64_t window_bytes, int band) {
  window_.reserve(window_bytes);
  stored_.choose_band(band);
  held_ = {};
}

ImageView PageParts::part(const Rect& rect) {
  const Format format = info_.spec.format;
  const Window next = window_after(held_, rect, stored_.is_spooled());
  const Rect& own = next.rect;
  const ImageView window(window_.reserve(bytes_of(own)), {own.width, own.height, format});
  if (next.kept_rows < own.height) {
    if (next.kept_rows > 0)
      std::memmove(window.address(0, 0), window.address(0, own.y - held_.y),
                   bytes_of({0, 0, own.width, next.kept_rows}));
    const Rect fresh{0, next.kept_rows, own.width, own.height - next.kept_rows};
    reader_.attempt([&] { stored_.read({own.x, own.y + fresh.y, fresh.width, fresh.height}, window.region(fresh)); });
  }
  held_ = own;
  const Rect needed = reader_.stored_rect(stored_, rect);
  const ImageView stored = window.region({needed.x - own.x, needed.y - own.y, needed.width, needed.height});
  if (orientation_ == 1) return stored;
  const ImageView upright(turned_.reserve(bytes_of(rect)), {rect.width, rect.height, format});
  codecs::copy_upright(stored, orientation_, upright);
  return upright;
}

void PageParts::finish() {
  window_.release();
  turned_.release();
  reader_.attempt([&] { stored_.finish(); });
}

}  // namespace pixlane::streaming
