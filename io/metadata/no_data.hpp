// What a pipeline does to the value that marks pixels without data.
#pragma once

#include <span>

#include "pixlane/pipeline.hpp"

namespace pixlane::codecs {

/// Whether a region of that value still has it in the result.
bool keeps_no_data(double value, const Pipeline& pipeline, const ImageSpec& input, const ImageSpec& output,
                   std::span<const NamedSpec> with);

/// Whether any stage may compute with the value, as against moving it.
bool computes_with_samples(const Pipeline& pipeline);

}  // namespace pixlane::codecs
