// What lies past the edge, for the stages that look there: the parameters `border` and `fill`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/stages/common.hpp"

namespace pixlane::core {

/// In the order of `Border`.
const std::vector<std::string>& border_names();

/// Adds the parameters `border` and `fill`. `usual` is the border when neither is given.
StageInfo with_border_parameters(StageInfo info, Border usual);

/// The second of those, for a stage that describes its own `border`.
ParameterInfo fill_parameter();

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

/// Calls a stage with `arguments` and the border in `options`.
template <class Options>
Pipeline bordered(std::string_view name, std::vector<Argument> arguments, const Options& options) {
  if (options.border) arguments.push_back({"border", word_for(*options.border, border_names())});
  arguments.push_back({"fill", options.fill});
  return stage(name, arguments);
}

}  // namespace pixlane::core
