// What reading a whole file in one call shares with `EncodedImage`.
#pragma once

#include <string_view>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

/// What messages call a file that is in memory.
constexpr std::string_view name_of_bytes = "<bytes>";

/// Throws `FileError` for a file of several.
void require_one_page(const ImageReader& reader, std::string_view name);

/// As `ImageReader::stacks`.
std::vector<std::vector<int>> stacks_along(std::string_view axis, const std::optional<StackAxes>& axes, int pages);

}  // namespace pixlane::codecs
