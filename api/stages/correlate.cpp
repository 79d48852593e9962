// The stages `correlate` and `convolve`.
#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <optional>

#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

void check(const Arguments& arguments) {
  const Matrix kernel = arguments.matrix("kernel");
  if (kernel.columns % 2 == 0 || kernel.rows % 2 == 0) {
    arguments.fail("kernel",
                   fmt::format("kernel must have odd sides, not {} row(s) of {}; add a row or column of zeros",
                               kernel.rows, kernel.columns));
  }
  if (std::max(kernel.columns, kernel.rows) > max_window)
    arguments.fail("kernel", fmt::format("kernel's sides must be at most {}", max_window));
  check_border(arguments);
}

// The kernel as a row times a column, if it is one.
std::optional<Separable> factor(const Matrix& kernel) {
  if (kernel.columns == 1) return Separable{{1.0F}, {kernel.values.begin(), kernel.values.end()}};
  const auto pivot = std::ranges::max_element(kernel.values, {}, [](double value) { return std::abs(value); });
  if (*pivot == 0) return std::nullopt;
  const auto index = static_cast<int>(pivot - kernel.values.begin());
  const int pivot_row = index / kernel.columns;
  Separable factors;
  for (int row = 0; row < kernel.rows; ++row) {
    const double share = kernel.at(row, index % kernel.columns) / *pivot;
    factors.down.push_back(static_cast<float>(share));
    for (int column = 0; column < kernel.columns; ++column) {
      // Only a difference that rounding the weight to a float would hide is let through.
      const double weight = kernel.at(row, column);
      if (std::abs(share * kernel.at(pivot_row, column) - weight) > 0x1p-24 * std::abs(weight)) return std::nullopt;
    }
  }
  for (int column = 0; column < kernel.columns; ++column)
    factors.across.push_back(static_cast<float>(kernel.at(pivot_row, column)));
  return factors;
}

template <bool Flip>
Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  Matrix kernel = arguments.matrix("kernel");
  if (Flip) std::ranges::reverse(kernel.values);
  Stencil stencil{Dense{{kernel.values.begin(), kernel.values.end()}}, {kernel.columns, kernel.rows}};
  if (const std::optional<Separable> factors = factor(kernel)) stencil.filter = *factors;
  return builder.stencil(with_variants(with_border(stencil, arguments, input)), input, input.spec.format.type);
}

StageInfo describe(const std::string& name, const char* help) {
  return describe_stencil({.name = name,
                           .help = help,
                           .parameters = {{.name = "kernel",
                                           .kind = ParameterKind::matrix,
                                           .help = "rows of weights, with odd sides; a flat list is one row",
                                           .required = true}},
                           .examples = {name + "([0.25, 0.5, 0.125])",
                                        name + "([[0, -1, 0], [-1, 5, -1], [0, -1, 0.5]], border=reflect101)",
                                        name + "([[0.1, 0.2, 0.3], [0.05, 0.1, 0.15], [0, 0, 0]], fill=100%)"}});
}

}  // namespace

Stage correlate_stage() {
  return {
      describe("correlate",
               "The sum of the window's samples times the kernel's weights. A separable kernel runs as two passes."),
      lower<false>, GridEffect::none, check};
}

Stage convolve_stage() {
  return {describe("convolve", "As correlate, with the kernel flipped both ways."), lower<true>, GridEffect::none,
          check};
}

}  // namespace core

Pipeline correlate(const Value& kernel, const BorderOptions& options) {
  return core::bordered("correlate", {{"kernel", kernel}}, options);
}

Pipeline convolve(const Value& kernel, const BorderOptions& options) {
  return core::bordered("convolve", {{"kernel", kernel}}, options);
}

}  // namespace pixlane
