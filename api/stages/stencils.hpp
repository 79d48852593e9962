// What stencil stages share: borders and iterations.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/src/stage.hpp"
#include "pixlane/stages.hpp"

namespace pixlane::core {

/// Marks the stage as a stencil, and adds the parameters `border` and `fill`.
StageInfo describe_stencil(StageInfo info);

ParameterInfo iterations_parameter();

/// Refuses a `fill` beside a border that has no use for one.
void check_border(const Arguments& arguments);

/// `stencil` with the call's border.
Stencil with_border(Stencil stencil, const Arguments& arguments, const Planes& input);

inline Stencil with_variants(Stencil stencil) {
  stencil.has_variants = true;
  return stencil;
}

Planes repeat(const Stencil& stencil, int iterations, Planes image, Builder& builder);

const std::vector<std::string>& border_names();

/// An enumerator's word; its number, which the parameter will refuse, if it is out of range.
template <class Enum>
Value word_for(Enum choice, std::span<const std::string> words) {
  const auto index = static_cast<std::size_t>(choice);
  return index < words.size() ? Value(words[index]) : Value(index);
}

/// Calls a stencil stage with `arguments` and the border in `options`.
template <class Options>
Pipeline bordered(std::string_view name, std::vector<Argument> arguments, const Options& options) {
  if (options.border) arguments.push_back({"border", word_for(*options.border, border_names())});
  arguments.push_back({"fill", options.fill});
  return stage(name, arguments);
}

}  // namespace pixlane::core
