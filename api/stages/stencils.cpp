// What stencil stages share: windows, Gaussian weights and iterations.
#include "api/stages/stencils.hpp"

#include <cmath>
#include <numeric>

namespace pixlane::core {

StageInfo describe_stencil(StageInfo info) {
  info.kind = StageKind::stencil;
  return with_border_parameters(std::move(info), Border::replicate);
}

ParameterInfo iterations_parameter() {
  return {.name = "iterations",
          .kind = ParameterKind::integer,
          .help = "how many times it is applied",
          .default_value = 1,
          .minimum = 1,
          .maximum = 100'000};
}

Size window_for(double sigma) {
  const int side = 2 * static_cast<int>(std::ceil(3 * sigma)) + 1;
  return {side, side};
}

std::vector<float> bell(double sigma, int side) {
  std::vector<double> samples;
  for (int offset = -(side / 2); offset <= side / 2; ++offset)
    samples.push_back(std::exp(-0.5 * (offset / sigma) * (offset / sigma)));
  const double sum = std::accumulate(samples.begin(), samples.end(), 0.0);
  for (double& sample : samples) sample /= sum;
  return {samples.begin(), samples.end()};
}

Planes repeat(const Stencil& stencil, int iterations, Planes image, StageBuilder& builder) {
  for (int i = 0; i < iterations; ++i) {
    builder.next_pass();
    image = builder.stencil(stencil, image, image.spec.format.type);
  }
  return image;
}

}  // namespace pixlane::core
