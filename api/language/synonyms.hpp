// Other names for what the stages do: everyday words, and those of OpenCV, Pillow and torchvision.
#pragma once

#include <span>
#include <string_view>

namespace pixlane::core {

struct Synonyms {
  std::string_view names;  ///< In lower case, without underscores, and with a space on each side of each.
  std::string_view stage;
  std::string_view other_stage{};
};

std::span<const Synonyms> all_synonyms();

/// Null if the name is none of them. Letter case and underscores make no difference.
const Synonyms* look_up_synonym(std::string_view name);

}  // namespace pixlane::core
