// The names of the enumerators that make up a format.
#include "api/image/names.hpp"

#include "support/lasting.hpp"

namespace pixlane::core {

const std::vector<std::string>& sample_type_names() {
  static const auto& names = lasting_words({"u8", "u16", "i16", "f32", "f16", "u64", "f64", "i32"});
  return names;
}

const std::vector<std::string>& color_model_names() {
  static const auto& names = lasting_words({"gray", "graya", "rgb", "rgba", "bgr", "bgra", "ycbcr", "hsv", "nv12",
                                            "i420", "yuyv", "bands", "p010", "i422", "i444"});
  return names;
}

const std::vector<std::string>& yuv_matrix_names() {
  static const auto& names = lasting_words({"bt601", "bt709"});
  return names;
}

const std::vector<std::string>& yuv_range_names() {
  static const auto& names = lasting_words({"limited", "full"});
  return names;
}

}  // namespace pixlane::core
