// The peer of the GPU's JPEG decoder.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "pixlane/pixlane.hpp"

namespace pixlane::bench {

using FileBytes = std::vector<std::byte>;
using Report = std::function<void(std::string_view name, const std::function<void()>& decode)>;

/// The outputs are `rgb8` in device memory. Each call of `decode` waits for them.
void each_nvjpeg_backend(const std::vector<FileBytes>& files, std::span<const ImageView> outputs, const Report& report);

}  // namespace pixlane::bench
