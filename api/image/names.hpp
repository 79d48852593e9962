// The names of the enumerators that make up a format, each list in its enumeration's order.
#pragma once

#include <string>
#include <vector>

namespace pixlane::core {

const std::vector<std::string>& sample_type_names();
const std::vector<std::string>& color_model_names();
const std::vector<std::string>& yuv_matrix_names();
const std::vector<std::string>& yuv_range_names();

}  // namespace pixlane::core
