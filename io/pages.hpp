// What reading a whole file in one call shares with `EncodedImage`.
#pragma once

#include <string_view>

#include "pixlane/io.hpp"

namespace pixlane::codecs {

/// What messages call a file that is in memory.
constexpr std::string_view name_of_bytes = "<bytes>";

/// Throws `FileError` for a file of several.
void require_one_page(const ImageReader& reader, std::string_view name);

}  // namespace pixlane::codecs
