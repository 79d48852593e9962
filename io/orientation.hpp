// Turning an image upright, as its EXIF orientation from 1 to 8 says.
#pragma once

#include "pixlane/io.hpp"

namespace pixlane::codecs {

/// The page's size and metadata once it is upright.
PageInfo upright(PageInfo stored);

/// The part of an upright image that comes from `count` stored rows, from `top` on.
ImageView part_from_rows(const ImageView& image, int orientation, int top, int count);

/// Both are interleaved, with plain rows.
void copy_upright(const ImageView& stored, int orientation, const ImageView& to);

}  // namespace pixlane::codecs
