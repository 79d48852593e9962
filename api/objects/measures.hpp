// From the sums over an object's pixels to its row of a table. The sums are integers, so their order does not matter.
#pragma once

#include "api/image/object_table.hpp"
#include "api/ops/sample.hpp"

namespace pixlane::objects {

using Wide = __uint128_t;

/// The sums of the powers of the pixels' indices.
enum Moment : ops::u8 { area, sum_x, sum_y, sum_xx, sum_xy, sum_yy, moment_count };
/// The extremes of those indices. The least have their bits inverted, so that all only rise, and all start at 0.
enum Bound : ops::u8 { left, top, right, bottom, bound_count };

/// The mean of a product, less the product of the means. The difference is exact.
PIXLANE_FUNCTION double covariance(Wide count, Wide products, Wide first, Wide second) {
  const Wide plus = count * products;
  const Wide minus = first * second;
  const Wide size = plus > minus ? plus - minus : minus - plus;
  const double real = static_cast<double>(static_cast<ops::u64>(size >> 64)) * 0x1p64 +
                      static_cast<double>(static_cast<ops::u64>(size));
  return (plus >= minus ? real : -real) / static_cast<double>(static_cast<ops::u64>(count * count));
}

/// atan2(y, x) / 2, for a point that is not the origin.
PIXLANE_FUNCTION double half_angle(double y, double x) {
  constexpr double quarter_turn = 1.5707963267948966;
  // Each halving takes the tangent nearer to 0, where a short series serves.
  double tangent = y / (ops::double_root(x * x + y * y) + (x < 0 ? -x : x));
  for (int i = 0; i < 2; ++i) tangent /= 1 + ops::double_root(1 + tangent * tangent);
  double series = 0;
  for (int power = 23; power > 0; power -= 2) series = 1.0 / power - tangent * tangent * series;
  const double angle = 4 * tangent * series;
  return x >= 0 ? angle : (y < 0 ? -quarter_turn : quarter_turn) - angle;
}

/// Calls `write(column, value)` for each `ObjectColumn`.
template <class Write>
PIXLANE_FUNCTION void describe_shape(ops::u32 label, const Wide* sums, const ops::u32* bounds, const Write& write) {
  using Column = core::ObjectColumn;
  const auto real = [&](Moment moment) { return static_cast<double>(static_cast<ops::u64>(sums[moment])); };
  write(Column::label, label);
  write(Column::area, real(area));
  write(Column::x, ~bounds[left]);
  write(Column::y, ~bounds[top]);
  write(Column::width, bounds[right] - ~bounds[left] + 1);
  write(Column::height, bounds[bottom] - ~bounds[top] + 1);
  write(Column::center_x, real(sum_x) / real(area));
  write(Column::center_y, real(sum_y) / real(area));

  const double xx = covariance(sums[area], sums[sum_xx], sums[sum_x], sums[sum_x]);
  const double xy = covariance(sums[area], sums[sum_xy], sums[sum_x], sums[sum_y]);
  const double yy = covariance(sums[area], sums[sum_yy], sums[sum_y], sums[sum_y]);
  const double spread = ops::double_root((xx - yy) * (xx - yy) + 4 * xy * xy);
  write(Column::major, ops::double_root(8 * (xx + yy + spread)));
  write(Column::minor, ops::double_root(8 * ops::larger(xx + yy - spread, 0.0)));
  // Where neither axis of the image is favoured, scikit-image names a diagonal.
  constexpr double eighth_turn = 0.7853981633974483;
  write(Column::angle, xx != yy ? half_angle(2 * xy, yy - xx) : xy > 0 ? eighth_turn : -eighth_turn);
}

/// An object's samples in one channel. It starts as zeros.
struct Intensities {
  enum Extreme : ops::u8 { least, greatest };
  enum Part : ops::u8 { whole, fraction };
  static constexpr double fraction_unit = 0x1p31;

  ops::u32 extremes[2];  ///< As `Bound`, of `ops::ordinal` of the samples as floats.
  ops::u64 sums[2];      ///< Signed, of the samples times a scale.

  [[nodiscard]] PIXLANE_FUNCTION float minimum() const { return ops::from_ordinal<float>(~extremes[least]); }
  [[nodiscard]] PIXLANE_FUNCTION float maximum() const { return ops::from_ordinal<float>(extremes[greatest]); }

  /// Integers have a scale of 1. Floats take two passes: one with a scale of 0 finds their extremes, and then this
  /// power of two keeps 62 bits of the largest. It is 0 if one is not finite.
  [[nodiscard]] PIXLANE_FUNCTION double scale_for_floats() const {
    const ops::u32 size = ops::larger(ops::bits_of(ops::absolute(minimum())), ops::bits_of(ops::absolute(maximum())));
    return size >= ops::infinity_bits ? 0 : 0x1p30 / ops::float_from(ops::larger(size >> 23, 1U) << 23);
  }

  template <class T>
  PIXLANE_FUNCTION void add(const T* samples, int count, double scale) {
    if constexpr (ops::is_float<T>) {
      for (int i = 0; i < count; ++i) {
        include(samples[i], samples[i]);
        const double scaled = scale == 0 ? 0 : samples[i] * scale;
        const int rounded = static_cast<int>(scaled);
        sums[whole] += ops::i64{rounded};
        sums[fraction] += ops::i64{static_cast<int>((scaled - rounded) * fraction_unit)};
      }
    } else {
      T low = samples[0];
      T high = low;
      ops::i64 sum = 0;
      for (int i = 0; i < count; ++i)
        low = ops::smaller(low, samples[i]), high = ops::larger(high, samples[i]), sum += samples[i];
      include(low, high);
      sums[whole] += sum;
    }
  }

  /// Calls `write(column, value)` for each `IntensityColumn`. A NaN among the samples makes all of them NaN.
  template <class Write>
  PIXLANE_FUNCTION void describe(double count, bool floats, const Write& write) const {
    using Column = core::IntensityColumn;
    const double scale = floats ? scale_for_floats() : 1;
    const auto part = [&](Part which) { return static_cast<double>(static_cast<ops::i64>(sums[which])); };
    const double sum =
        scale == 0 ? 1.0 * minimum() + maximum() : (part(whole) + part(fraction) / fraction_unit) / scale;
    write(Column::mean, sum / count);
    write(Column::min, ops::is_nan(maximum()) ? maximum() : minimum());
    write(Column::max, maximum());
    write(Column::sum, sum);
  }

 private:
  PIXLANE_FUNCTION void include(float low, float high) {
    extremes[least] = ops::larger(extremes[least], ~ops::ordinal(low));
    extremes[greatest] = ops::larger(extremes[greatest], ops::ordinal(high));
  }
};

}  // namespace pixlane::objects
