// The stage `color_matrix`.
#include <fmt/core.h>
#include <algorithm>

#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

void check(const Arguments& arguments) {
  const Matrix matrix = arguments.matrix("matrix");
  if (matrix.rows != 3 || (matrix.columns != 3 && matrix.columns != 4)) {
    arguments.fail("matrix",
                   fmt::format("matrix must have 3 rows of 3 or 4 numbers, not {} of {}", matrix.rows, matrix.columns));
  }
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  if (colors_of(as_colors(arguments, input)) != 3) {
    arguments.fail(
        fmt::format("it takes three colour channels, not {}; put color(rgb) before it", input.spec.format.name()));
  }
  const Matrix matrix = arguments.matrix("matrix");
  ops::ColorMatrix operation{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < matrix.columns; ++column)
      operation.rows[row][column] = static_cast<float>(matrix.at(row, column));
  }
  Planes output = input;
  std::ranges::copy(builder.point({operation}, {input.ids[0], input.ids[1], input.ids[2]}, input.spec.format.type),
                    output.ids.begin());
  return output;
}

}  // namespace

Stage color_matrix_stage() {
  return {{.name = "color_matrix",
           .help = "Mixes three colour channels, in the order stored: each row of the matrix makes one.",
           .parameters = {{.name = "matrix",
                           .kind = ParameterKind::matrix,
                           .help = "3 rows of 3 weights; a fourth number in each row is an offset",
                           .required = true}},
           .examples = {"color_matrix([[0.39, 0.77, 0.19], [0.35, 0.69, 0.17], [0.27, 0.53, 0.13]])",
                        "color_matrix([[0, 1, 0, 0.5], [-1, 0, 2, 0], [0.5, 0.5, 0, -8]])"}},
          lower,
          GridEffect::none,
          check};
}

}  // namespace core

Pipeline color_matrix(const Value& matrix) { return stage("color_matrix", {{"matrix", matrix}}); }

}  // namespace pixlane
