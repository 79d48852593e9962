// Making one level of a pyramid from the one before.
#include "io/codecs/tiff/halving.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <vector>

#include "io/parallel.hpp"
#include "pixlane/samples.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

// At an odd edge the last row or column stands for both.
template <class T>
struct RowPair {
  RowPair(const ImageView& from, const ImageView& to, int y)
      : upper(reinterpret_cast<const T*>(from.address(0, 2 * y))),
        lower(reinterpret_cast<const T*>(from.address(0, std::min(2 * y + 1, from.height() - 1)))),
        out(reinterpret_cast<T*>(to.address(0, y))),
        width(from.width()),
        channels(from.format().channels()) {}

  const T* upper;
  const T* lower;
  T* out;
  std::size_t width;
  std::size_t channels;
};

// The mean is taken at every sample, which vectorises for any number of channels, and every second pixel's is kept.
template <class T>
void plain_means(const RowPair<T>& rows, std::vector<T>& means) {
  using Sum = std::conditional_t<sizeof(T) == 1, std::uint16_t, std::int32_t>;
  constexpr std::size_t widest_pixel = 8;
  const std::size_t step = rows.channels;
  const std::size_t count = (rows.width - 1) * step;
  means.resize(count + step + widest_pixel);
  const T* __restrict a = rows.upper;
  const T* __restrict b = rows.lower;
  T* __restrict all = means.data();
  for (std::size_t i = 0; i < count; ++i) all[i] = static_cast<Sum>(a[i] + a[i + step] + b[i] + b[i + step] + 2) >> 2;
  for (std::size_t i = count; i < count + step; ++i) all[i] = (a[i] + b[i] + 1) >> 1;
  T* __restrict out = rows.out;
  const std::size_t pixels = core::divide_up<std::size_t>(rows.width, 2);
  std::size_t x = 0;
  if (step == 1) {
    for (; x < pixels; ++x) out[x] = all[2 * x];
  }
  // Each copy runs over into the next pixel's place.
  for (; x + widest_pixel < pixels; ++x) std::memcpy(out + x * step, all + 2 * x * step, widest_pixel);
  for (; x < pixels; ++x) std::copy_n(all + 2 * x * step, step, out + x * step);
}

template <class T>
void weighted_means(const RowPair<T>& rows, bool has_alpha, double no_data) {
  const std::size_t step = rows.channels;
  for (std::size_t x = 0; x < rows.width; x += 2) {
    const std::size_t right = std::min(x + 1, rows.width - 1) * step;
    const std::array pixels{rows.upper + x * step, rows.upper + right, rows.lower + x * step, rows.lower + right};
    for (std::size_t c = 0; c < step; ++c) {
      double sum = 0;
      double weights = 0;
      for (const T* pixel : pixels) {
        const double sample = pixel[c];
        const double weight = has_alpha && c + 1 < step ? pixel[step - 1] : 1;
        if (!std::isnan(sample) && sample != no_data && weight > 0) sum += weight * sample, weights += weight;
      }
      const double mean = weights > 0 ? sum / weights : pixels[0][c];
      rows.out[x / 2 * step + c] = static_cast<T>(std::is_integral_v<T> ? std::floor(mean + 0.5) : mean);
    }
  }
}

void first_labels(const RowPair<std::int32_t>& rows) {
  for (std::size_t x = 0; x < rows.width; x += 2)
    std::copy_n(rows.upper + x * rows.channels, rows.channels, rows.out + x / 2 * rows.channels);
}

}  // namespace

void halve(const ImageView& from, const ImageView& to, std::optional<double> no_data, int threads) {
  constexpr std::size_t task_bytes = std::size_t{256} << 10;
  const Format format = from.format();
  const auto a_task = static_cast<int>(core::divide_up(task_bytes, ImageSpec{to.width(), 1, format}.bytes()));
  in_parallel(threads, core::divide_up(to.height(), a_task), [&](std::size_t task, int /*slot*/) {
    const int top = static_cast<int>(task) * a_task;
    const int bottom = std::min(top + a_task, to.height());
    if (format.type == SampleType::i32) {
      for (int y = top; y < bottom; ++y) first_labels({from, to, y});
      return;
    }
    with_sample_type(format.type, [&]<class T>() {
      std::vector<T> means;
      const double gap = no_data.value_or(NAN);
      for (int y = top; y < bottom; ++y) {
        if constexpr (std::is_integral_v<T>) {
          no_data || format.has_alpha() ? weighted_means<T>({from, to, y}, format.has_alpha(), gap)
                                        : plain_means<T>({from, to, y}, means);
        } else {
          weighted_means<T>({from, to, y}, format.has_alpha(),
                            std::abs(gap) <= FLT_MAX ? static_cast<float>(gap) : gap);
        }
      }
    });
  });
}

}  // namespace pixlane::codecs
