// What geometry stages share: their parameters, the limit on a result's size, and weighting colour by alpha.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/stages/borders.hpp"

namespace pixlane::core {

/// The most pixels that a stage may make of fewer. Up to here, doubles hold `area`'s sums exactly.
constexpr double max_result_pixels = 0x1p36;

/// Refuses a result without pixels, or with more than the limits.
Size checked_size(const Arguments& arguments, double width, double height);

ParameterInfo side_parameter(std::string name, std::string help, bool required);
ParameterInfo flag_parameter(std::string name, std::string help, bool usual);
ParameterInfo filter_parameter(std::initializer_list<Filter> filters, std::string help);
Filter filter_of(const Arguments& arguments);
void refuse_interpolating_labels(const Arguments& arguments, const Planes& input);
ParameterInfo alpha_parameter();

Argument flag_argument(std::string name, bool value);
Argument filter_argument(Filter filter);
Argument alpha_argument(Alpha alpha);

/// Whether the call asks for colour to be weighted by alpha, and the image has any.
bool weighs_by_alpha(const Arguments& arguments, const Planes& input);

/// Applies `filter` to floats in which colour is multiplied by alpha, and divides by the result's alpha again.
Planes weighted_by_alpha(const Planes& input, StageBuilder& builder,
                         const std::function<Planes(const Planes&)>& filter);

/// The image with its top left corner at (`left`, `top`) of a result of `size`. `gather` has the border.
Planes placed(const Planes& input, int left, int top, Size size, Gather gather, StageBuilder& builder);

}  // namespace pixlane::core
