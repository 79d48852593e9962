// Where metadata still holds.
#pragma once

#include "pixlane/io.hpp"

namespace pixlane::codecs {

/// Without a profile that is malformed or for another kind of pixels, and without a resolution that makes no sense.
Metadata valid_for(Metadata metadata, Format format);

}  // namespace pixlane::codecs
