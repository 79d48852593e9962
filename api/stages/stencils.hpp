// What stencil stages share, and others that look past an edge: borders, windows and iterations.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/language/stage.hpp"
#include "pixlane/stages.hpp"

namespace pixlane::core {

/// Adds the parameters `border` and `fill`. `usual` is the border when neither is given.
StageInfo with_border_parameters(StageInfo info, Border usual);

/// Marks the stage as a stencil, and adds the parameters `border` and `fill`.
StageInfo describe_stencil(StageInfo info);

ParameterInfo iterations_parameter();

/// Refuses a `fill` beside a border that has no use for one.
void check_border(const Arguments& arguments);

/// The call's `fill` as samples, one for each channel.
std::vector<float> fills_of(const Arguments& arguments, Format format);

/// A stencil or a gather with the call's border, if it names one.
template <class Operation = Stencil>
Operation with_border(Operation operation, const Arguments& arguments, const Planes& input) {
  operation.fills = fills_of(arguments, input.spec.format);
  if (arguments.has("border")) operation.border = arguments.choice<Border>("border");
  if (arguments.has("fill")) operation.border = Border::constant;
  return operation;
}

/// The window that holds three sigma on each side, and the largest sigma for which that is within the limit.
Size window_for(double sigma);
constexpr int max_sigma = max_window / 6;

/// The weights of a Gaussian along one side, which add up to 1.
std::vector<float> bell(double sigma, int side);

/// Refuses any input but gray u8, or u16 too, and names the stage that would fix it.
void require_gray(const Arguments& arguments, const Planes& input, bool or_u16);

inline Stencil with_variants(Stencil stencil) {
  stencil.has_variants = true;
  return stencil;
}

Planes repeat(const Stencil& stencil, int iterations, Planes image, StageBuilder& builder);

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
