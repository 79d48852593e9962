// Gathers and resampling, one pixel at a time.
#include <algorithm>
#include <array>

#include "backends/reference/operations.hpp"

namespace pixlane::reference {
namespace {

struct Source {
  static constexpr int channels = max_channels;
  static constexpr bool staged = false;
  using Pixel = ops::Pixel<float, channels>;

  const core::Gather& gather;
  std::span<const Samples* const> planes;

  [[nodiscard]] Pixel fill() const {
    Pixel pixel{};
    std::ranges::copy(gather.fills, pixel.samples);
    return pixel;
  }

  Pixel operator()(int x, int y) const {
    const int column = ops::source_index(x, planes[0]->size.width, gather.border);
    const int row = ops::source_index(y, planes[0]->size.height, gather.border);
    Pixel pixel = fill();
    for (std::size_t c = 0; c < planes.size() && column >= 0 && row >= 0; ++c)
      pixel.samples[c] = planes[c]->at(column, row);
    return pixel;
  }
};

template <class Arithmetic, class T>
void resample(const core::Resample& operation, const Samples& input, Samples& output) {
  using Weight = typename Arithmetic::Weight;
  const auto weigh = [&](const core::WeightTable<Weight>& table, int index, const auto& sample) {
    Weight sum = Arithmetic::start;
    for (int tap = 0; tap < table.taps[index].count; ++tap)
      sum = Arithmetic::add(sum, table.of(index)[tap], static_cast<Weight>(sample(table.taps[index].first + tap)));
    return sum;
  };
  const core::WeightTable<Weight> across(operation.across);
  const core::WeightTable<Weight> down(operation.down);
  const std::size_t width = output.size.width;
  std::vector<double> between(width * input.size.height);
  for (int y = 0; y < input.size.height; ++y) {
    throw_if_stopped();
    for (int x = 0; x < output.size.width; ++x)
      between[y * width + x] = Arithmetic::between(weigh(across, x, [&](int i) { return input.at(i, y); }));
  }
  const auto divisor = static_cast<Weight>(operation.divisor());
  for (int y = 0; y < output.size.height; ++y) {
    throw_if_stopped();
    for (int x = 0; x < output.size.width; ++x)
      output.at(x, y) =
          Arithmetic::template finish<T>(weigh(down, y, [&](int i) { return between[i * width + x]; }), divisor);
  }
}

}  // namespace

void run_gather(const core::Gather& gather, std::span<const Samples* const> inputs, std::span<Samples* const> outputs) {
  const Source source{gather, inputs.first(inputs.size() - gather.aligned)};
  const auto apply = [&](const auto& rule) {
    for (int y = 0; y < outputs[0]->size.height; ++y) {
      for (int x = 0; x < outputs[0]->size.width; ++x) {
        throw_if_stopped();
        std::array<float, 2> aligned{};
        for (int i = 0; i < gather.aligned; ++i) aligned.at(i) = inputs[source.planes.size() + i]->at(x, y);
        std::array<float, max_channels> pixel{};
        rule(source, x, y, aligned.data(), pixel.data());
        for (std::size_t c = 0; c < outputs.size(); ++c) {
          // By way of a double, some of an i32's bits would change.
          const SampleType type = outputs[c]->type;
          outputs[c]->at(x, y) = type == SampleType::f32 ? pixel.at(c) : core::as_sample(pixel.at(c), type);
        }
      }
    }
  };
  std::visit(apply, gather.rule);
}

void run_resample(const core::Resample& operation, const Samples& input, Samples& output) {
  core::with_arithmetic(operation.arithmetic, [&]<class Arithmetic>() {
    with_sample_type(output.type, [&]<class T>() { resample<Arithmetic, T>(operation, input, output); });
  });
}

}  // namespace pixlane::reference
