// Stencils, one window at a time.
#include <algorithm>
#include <cstdint>

#include "backends/reference/operations.hpp"

namespace pixlane::reference {
namespace {

// An image that goes on past its edges.
struct Extended {
  const Samples& image;
  Border border;
  float fill;

  float operator()(int x, int y) const {
    const int column = ops::source_index(x, image.size.width, border);
    const int row = ops::source_index(y, image.size.height, border);
    return column < 0 || row < 0 ? fill : image.at(column, row);
  }
};

template <class Sample>
float weigh(const std::vector<float>& weights, int first, const Sample& sample) {
  float sum = weights[0] * sample(first);
  for (int i = 1; i < std::ssize(weights); ++i) sum = ops::multiply_add(weights[i], sample(first + i), sum);
  return sum;
}

// The sum of `count` floats in the order that `ops::block_phase` describes.
template <class Sample>
float add_blocks(int count, int first, const Sample& sample) {
  const int split = first + count - ops::block_phase(first, count);
  float suffix = sample(split - 1);
  for (int i = split - 2; i >= first; --i) suffix += sample(i);
  if (split == first + count) return suffix;
  float prefix = sample(split);
  for (int i = split + 1; i < first + count; ++i) prefix += sample(i);
  return suffix + prefix;
}

class Filter {
 public:
  Filter(const core::Stencil& stencil, const Extended& input, Samples& output, std::vector<float>& scratch)
      : window_(stencil.window),
        rx_(stencil.radius_x()),
        ry_(stencil.radius_y()),
        input_(input),
        output_(output),
        rows_(scratch) {}

  void operator()(const core::Separable& filter) {
    two_passes([&](int first, const auto& sample) { return weigh(filter.across, first, sample); },
               [&](int first, const auto& sample) { return weigh(filter.down, first, sample); });
  }

  void operator()(const core::Dense& filter) {
    each_pixel([&](int x, int y) {
      float sum = 0;
      auto weight = filter.weights.begin();
      for (int dy = -ry_; dy <= ry_; ++dy) {
        for (int dx = -rx_; dx <= rx_; ++dx, ++weight) {
          if (*weight != 0) sum = ops::multiply_add(*weight, input_(x + dx, y + dy), sum);
        }
      }
      return sum;
    });
  }

  void operator()(const core::Box& /*filter*/) {
    if (output_.type == SampleType::f32) {
      const float scale = ops::box_scale(window_.width, window_.height);
      two_passes([&](int first, const auto& sample) { return add_blocks(window_.width, first, sample); },
                 [&](int first, const auto& sample) { return add_blocks(window_.height, first, sample) * scale; });
      return;
    }
    const std::int64_t count = std::int64_t{window_.width} * window_.height;
    each_pixel([&](int x, int y) {
      std::int64_t sum = 0;
      for (int dy = -ry_; dy <= ry_; ++dy) {
        for (int dx = -rx_; dx <= rx_; ++dx) sum += static_cast<int>(input_(x + dx, y + dy));
      }
      return rounded_mean(sum, count);
    });
  }

  void operator()(const core::Extremum& filter) {
    each_pixel([&](int x, int y) {
      int best = ops::rank_key(input_(x, y));
      for (int dy = -ry_; dy <= ry_; ++dy) {
        const int reach = ops::half_width(filter.shape, rx_, ry_, dy);
        for (int dx = -reach; dx <= reach; ++dx) {
          const int key = ops::rank_key(input_(x + dx, y + dy));
          best = filter.greatest ? ops::larger(best, key) : ops::smaller(best, key);
        }
      }
      return ops::from_rank_key<float>(best);
    });
  }

  void operator()(const core::Median& /*filter*/) {
    each_pixel([&](int x, int y) {
      rows_.clear();
      for (int dy = -ry_; dy <= ry_; ++dy) {
        for (int dx = -rx_; dx <= rx_; ++dx) rows_.push_back(input_(x + dx, y + dy));
      }
      const auto middle = rows_.begin() + std::ssize(rows_) / 2;
      std::ranges::nth_element(rows_, middle, {}, rank_key);
      return *middle;
    });
  }

 private:
  template <class Pixel>
  void each_pixel(const Pixel& pixel) {
    for (int y = 0; y < output_.size.height; ++y) {
      for (int x = 0; x < output_.size.width; ++x) {
        throw_if_stopped();
        output_.at(x, y) = core::as_sample(pixel(x, y), output_.type);
      }
    }
  }

  // Applies `across` to every row that a window can hold, then `down` to the columns of the result.
  template <class Across, class Down>
  void two_passes(const Across& across, const Down& down) {
    const std::size_t width = output_.size.width;
    rows_.resize(width * (output_.size.height + 2 * ry_));
    const auto at = [&](int x, int y) -> float& { return rows_[(y + ry_) * width + x]; };
    for (int y = -ry_; y < output_.size.height + ry_; ++y) {
      throw_if_stopped();
      for (int x = 0; x < output_.size.width; ++x) at(x, y) = across(x - rx_, [&](int i) { return input_(i, y); });
    }
    each_pixel([&](int x, int y) { return down(y - ry_, [&](int i) { return at(x, i); }); });
  }

  core::Size window_;
  int rx_;
  int ry_;
  Extended input_;
  Samples& output_;
  std::vector<float>& rows_;
};

}  // namespace

void run_stencil(const core::Stencil& stencil, float fill, const Samples& input, Samples& output,
                 std::vector<float>& scratch) {
  std::visit(Filter(stencil, {input, stencil.border, fill}, output, scratch), stencil.filter);
}

}  // namespace pixlane::reference
