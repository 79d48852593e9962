// Making one level of a pyramid from the one before.
#pragma once

#include <optional>

#include "pixlane/image.hpp"

namespace pixlane::codecs {

/// Each pixel of `to` is the mean of up to four of `from`, whose sides are twice its own or one less. Colour is
/// weighted by alpha, NaN and `no_data` are left out, and labels are not averaged: the first is taken.
void halve(const ImageView& from, const ImageView& to, std::optional<double> no_data, int threads);

}  // namespace pixlane::codecs
