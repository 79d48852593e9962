// The little that is read of EXIF and its relatives. Damaged metadata counts as absent: the pixels are still good.
#pragma once

#include <string_view>

#include "pixlane/io.hpp"

namespace pixlane::codecs {

/// Takes the orientation from an EXIF block, with or without its "Exif" prefix, and the resolution if `page` has none.
void read_exif(std::string_view block, PageInfo& page);

/// How many pictures a JPEG's multi-picture (MPF) index lists after the first, leaving out previews of that one.
int count_further_pictures(std::string_view index);

}  // namespace pixlane::codecs
