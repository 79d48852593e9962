// The stages as functions. `pixlane stages NAME` and docs/stages.md give the exact meaning of each.
//
// A `Value` member takes what pipeline text takes there: `128`, `Percent{50}`, `{255, 0, 0}` or another pipeline.
// Left unset, it has the default that the manual gives. Bad parameters throw `PipelineError` at once.
#pragma once

#include <cstdint>
#include <optional>

#include "pixlane/pipeline.hpp"

namespace pixlane {

// Point stages

Pipeline gray();
Pipeline color(ColorModel to);
struct FlattenOptions {
  Value background{};
};
Pipeline flatten(const FlattenOptions& options = {});
Pipeline channel(int index);
struct ConvertOptions {
  Value scale{};
  Value offset{};
};
Pipeline convert(SampleType type, const ConvertOptions& options = {});
Pipeline layout(Layout to);

struct LinearOptions {
  Value gain{};
  Value offset{};
};
Pipeline linear(const LinearOptions& options = {});
Pipeline invert();
Pipeline abs();
struct ClampOptions {
  Value low{};
  Value high{};
};
Pipeline clamp(const ClampOptions& options);
Pipeline gamma(double value);
Pipeline lut(const Value& table);
Pipeline threshold(const Value& level);
struct NormalizeOptions {
  Value mean{};
  Value std{};
};
Pipeline normalize(const NormalizeOptions& options);
Pipeline color_matrix(const Value& matrix);

struct ArithmeticOptions {
  std::optional<SampleType> type{};
};
Pipeline add(const Value& other, const ArithmeticOptions& options = {});
Pipeline subtract(const Value& other, const ArithmeticOptions& options = {});
Pipeline absdiff(const Value& other, const ArithmeticOptions& options = {});
Pipeline minimum(const Value& other, const ArithmeticOptions& options = {});
Pipeline maximum(const Value& other, const ArithmeticOptions& options = {});
struct ProductOptions {
  Value scale{};
  std::optional<SampleType> type{};
};
Pipeline multiply(const Value& other, const ProductOptions& options = {});
Pipeline divide(const Value& other, const ProductOptions& options = {});
struct BlendOptions {
  double weight = 0.5;
};
Pipeline blend(const Value& other, const BlendOptions& options = {});

// Stencil stages. A `size` is an odd number, or `{width, height}`.

/// What lies past the edge, shown left of `abcd`. Unset means `replicate`, or `constant` if there is a `fill`.
enum class Border : std::uint8_t {
  replicate,   ///< aaa
  reflect101,  ///< dcb
  symmetric,   ///< cba
  wrap,        ///< bcd
  constant,    ///< `fill`
};

struct BorderOptions {
  std::optional<Border> border{};
  Value fill{};
};

struct GaussianOptions {
  double sigma = 0;
  Value size{};
  std::optional<Border> border{};
  Value fill{};
};
Pipeline gaussian(const GaussianOptions& options);

struct BoxOptions {
  Value size{};
  std::optional<Border> border{};
  Value fill{};
};
Pipeline box(const BoxOptions& options);

Pipeline correlate(const Value& kernel, const BorderOptions& options = {});
Pipeline convolve(const Value& kernel, const BorderOptions& options = {});

enum class Axis : std::uint8_t { x, y, magnitude };
struct SobelOptions {
  Axis axis = Axis::magnitude;
  std::optional<Border> border{};
  Value fill{};
};
Pipeline sobel(const SobelOptions& options = {});
Pipeline laplacian(const BorderOptions& options = {});

struct UnsharpOptions {
  double sigma = 1;
  double amount = 1;
  std::optional<Border> border{};
  Value fill{};
};
Pipeline unsharp(const UnsharpOptions& options = {});

struct JacobiOptions {
  int iterations = 1;
  std::optional<Border> border{};
  Value fill{};
};
Pipeline jacobi(const JacobiOptions& options = {});

enum class Shape : std::uint8_t { rect, cross, disk };
struct MorphologyOptions {
  Value size{};
  Shape shape = Shape::rect;
  int iterations = 1;
  std::optional<Border> border{};
  Value fill{};
};
Pipeline erode(const MorphologyOptions& options = {});
Pipeline dilate(const MorphologyOptions& options = {});
Pipeline open(const MorphologyOptions& options = {});
Pipeline close(const MorphologyOptions& options = {});

// Reductions

struct TileOptions {
  int size = 32;
};
Pipeline tile_median(const TileOptions& options = {});
Pipeline tile_min(const TileOptions& options = {});
Pipeline tile_max(const TileOptions& options = {});
Pipeline tile_mean(const TileOptions& options = {});
struct TilePercentileOptions {
  int size = 32;
  Value percent{};
};
Pipeline tile_percentile(const TilePercentileOptions& options);

}  // namespace pixlane
