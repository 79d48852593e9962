// The architectures that the prebuilt kernels are for.
#pragma once

#include <string>

namespace pixlane::gpu {

/// What this build has code for, in CMake's words and with spaces between them: `80-real 90`.
std::string built_architectures();

}  // namespace pixlane::gpu
