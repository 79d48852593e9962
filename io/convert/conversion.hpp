// Taking inputs through the pipeline to their outputs.
#pragma once

#include <span>

#include "io/convert/batch.hpp"

namespace pixlane::converting {

// These return false if `skip_existing` left nothing to do. Each thread keeps a `buffer`, which pages are decoded into.

/// Each page or frame by itself.
bool convert_pages(const Batch& batch, const InputFile& input, core::LargeBuffer& buffer);
/// For a pipeline that `projects`. The inputs make one stack, and the first names the outputs.
bool convert_stacks(const Batch& batch, std::span<const InputFile> inputs, core::LargeBuffer& buffer);

}  // namespace pixlane::converting
