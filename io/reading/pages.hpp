// What reading a whole file in one call shares with `EncodedImage`.
#pragma once

#include <string_view>

#include "pixlane/io.hpp"

namespace pixlane::codecs {

/// Throws `FileError` for a file of several.
void require_one_page(const ImageReader& reader, std::string_view name);

}  // namespace pixlane::codecs
