// The stages as functions. `pixlane stages NAME` and docs/stages.md give the exact meaning of each.
//
// A `Value` member takes what pipeline text takes there: `128`, `Percent{50}`, `{255, 0, 0}` or another pipeline.
// That includes `variable("gain")`; where a member is a plain number, `Pipeline::with_argument` puts a variable in.
// Left unset, it has the default that the manual gives. Bad parameters throw `PipelineError` at once.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "pixlane/pipeline.hpp"
#include "pixlane/table.hpp"
#include "pixlane/window.hpp"

namespace PIXLANE_PUBLIC pixlane {

// Point stages

Pipeline gray();
Pipeline color(ColorModel to);
/// For a result that is a camera frame.
struct CameraOptions {
  YuvMatrix matrix = YuvMatrix::bt601;
  YuvRange range = YuvRange::limited;
  Value depth{};
};
Pipeline color(ColorModel to, const CameraOptions& options);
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
Pipeline gamma(const Value& value);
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

struct FormulaOptions {
  std::optional<SampleType> type{};
  std::optional<ColorModel> color{};
  std::optional<Border> border{};
  Value fill{};
};
/// Such as `formula("(g - r) / (g + r)", {.type = SampleType::f32})`. Its other names are further inputs.
Pipeline formula(std::string_view expression, const FormulaOptions& options = {});

// Stencil stages. A `size` is an odd number, or `{width, height}`.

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
Pipeline tophat(const MorphologyOptions& options);
Pipeline blackhat(const MorphologyOptions& options);

enum class ThresholdMethod : std::uint8_t { mean, gaussian, sauvola };
struct AdaptiveThresholdOptions {
  Value size{};
  Value offset{};
  ThresholdMethod method = ThresholdMethod::mean;
  Value k{};
  std::optional<Border> border{};
  Value fill{};
};
Pipeline adaptive_threshold(const AdaptiveThresholdOptions& options);

struct MedianOptions {
  Value size{};
  std::optional<Border> border{};
  Value fill{};
};
Pipeline median(const MedianOptions& options = {});

struct BilateralOptions {
  double sigma_space = 0;
  Value sigma_color{};
  Value size{};
  std::optional<Border> border{};
  Value fill{};
};
Pipeline bilateral(const BilateralOptions& options);

struct CannyOptions {
  Value low{};
  Value high{};
  std::optional<Border> border{};
  Value fill{};
};
Pipeline canny(const CannyOptions& options);

/// The colours of the top left 2x2 pixels.
enum class Bayer : std::uint8_t { rggb, bggr, grbg, gbrg };
Pipeline demosaic(Bayer pattern);

// Geometry. Pixel (x, y) covers [x, x + 1) x [y, y + 1), and y points down.

/// The warps take the first three.
enum class Filter : std::uint8_t { nearest, linear, cubic, lanczos, area };
enum class Fit : std::uint8_t { stretch, inside, cover };
/// Whether colour is weighted by alpha, so that transparent pixels leave no fringe.
enum class Alpha : std::uint8_t { weighted, independent };
/// `hardware` lets a GPU's texture unit interpolate. It is the one setting whose bytes may differ between backends.
enum class Sampler : std::uint8_t { exact, hardware };

/// Give both sides, or just one of the first five.
struct ResizeOptions {
  Value width{};
  Value height{};
  Value shorter{};
  Value scale{};
  Value like{};
  Fit fit = Fit::stretch;
  bool enlarge = true;
  Filter filter = Filter::linear;
  bool antialias = true;
  Alpha alpha = Alpha::weighted;
  Value max{};  ///< Beside `shorter`: the most that the longer side may be.
};
Pipeline resize(const ResizeOptions& options);

Pipeline crop(const Rect& rect);
/// With a border or a fill, the box may overhang the edge.
Pipeline crop(const Value& x, const Value& y, const Value& width, const Value& height,
              const BorderOptions& options = {});
struct CenterCropOptions {
  int width = 0;
  Value height{};
};
Pipeline center_crop(const CenterCropOptions& options);

/// An unset border means `constant`, here and in the warps.
struct PadOptions {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
  std::optional<Border> border{};
  Value fill{};
  Value multiple{};
};
Pipeline pad(const PadOptions& options);

enum class Anchor : std::uint8_t { center, top_left, top, top_right, left, right, bottom_left, bottom, bottom_right };
struct LetterboxOptions {
  int width = 0;
  int height = 0;
  Filter filter = Filter::linear;
  Value fill{};
  Alpha alpha = Alpha::weighted;
  bool antialias = true;
  Anchor anchor = Anchor::center;
};
Pipeline letterbox(const LetterboxOptions& options);

/// `Axis::x` mirrors left and right.
Pipeline flip(Axis axis);
Pipeline transpose();
/// To the right and down; what leaves on one side comes back on the other.
Pipeline roll(int x, int y = 0);

struct RotateOptions {
  double degrees = 0;
  bool expand = false;
  Filter filter = Filter::linear;
  std::optional<Border> border{};
  Value fill{};
  Alpha alpha = Alpha::weighted;
  Sampler sampler = Sampler::exact;
};
Pipeline rotate(const RotateOptions& options);

/// Give a matrix from input to output, or lists of `{x, y}` as `source` and `target`.
struct WarpOptions {
  Value matrix{};
  Value width{};
  Value height{};
  Value source{};
  Value target{};
  Filter filter = Filter::linear;
  std::optional<Border> border{};
  Value fill{};
  Alpha alpha = Alpha::weighted;
  Sampler sampler = Sampler::exact;
};
Pipeline warp_affine(const WarpOptions& options);
Pipeline warp_perspective(const WarpOptions& options);

struct RemapOptions {
  Filter filter = Filter::linear;
  std::optional<Border> border{};
  Value fill{};
  Alpha alpha = Alpha::weighted;
  Sampler sampler = Sampler::exact;
};
Pipeline remap(const Value& map, const RemapOptions& options = {});

// Reductions, and stages built on them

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
struct UntileOptions {
  int size = 32;
  Value like{};
};
Pipeline untile(const UntileOptions& options);

/// `histogram` and `statistics` give a `Table`.
struct HistogramOptions {
  int bins = 256;
  Value low{};
  Value high{};
};
Pipeline histogram(const HistogramOptions& options = {});
Pipeline statistics();

enum class Measure : std::uint8_t { min, max, mean, deviation, median, percentile, count };
struct MeasureOptions {
  Value percent{};
};
Pipeline measure(Measure what, const MeasureOptions& options = {});

struct StretchOptions {
  Value low{};
  Value high{};
  std::optional<SampleType> type{};
};
Pipeline stretch(const StretchOptions& options = {});

struct AdjustOptions {
  Value brightness{};
  Value contrast{};
  Value saturation{};
  Value hue{};
};
Pipeline adjust(const AdjustOptions& options);

enum class Colormap : std::uint8_t { viridis, magma, inferno, plasma, cividis, turbo, gray, hot, jet };
struct ColormapOptions {
  Colormap name = Colormap::viridis;
  Value low{};
  Value high{};
};
Pipeline colormap(const ColormapOptions& options = {});

Pipeline equalize();
Pipeline otsu();
struct ClaheOptions {
  double clip = 2;
  int tiles = 8;
};
Pipeline clahe(const ClaheOptions& options = {});

// Objects. A mask is one channel, set where it is not 0.

struct ConnectivityOptions {
  int connectivity = 8;
};
Pipeline label(const ConnectivityOptions& options = {});
/// `regions` gives a `Table`.
struct RegionsOptions {
  Value intensity{};
};
Pipeline regions(const RegionsOptions& options = {});
Pipeline remove_small(const Value& area, const ConnectivityOptions& options = {});
Pipeline fill_holes();
Pipeline clear_border(const ConnectivityOptions& options = {});
Pipeline distance();
struct PeaksOptions {
  Value above{};
};
Pipeline peaks(const Value& distance, const PeaksOptions& options = {});
struct WatershedOptions {
  Value mask{};
  int connectivity = 4;
};
Pipeline watershed(const Value& markers, const WatershedOptions& options = {});
struct OverlayOptions {
  Value color{};
  Value opacity{};
};
Pipeline overlay(const Value& other, const OverlayOptions& options = {});

// Stacks: see pixlane/projection.hpp.

enum class Fold : std::uint8_t { max, min, median, mean, sum };
enum class StackAxis : std::uint8_t { z, t, c };
struct ProjectOptions {
  std::optional<StackAxis> axis{};
};
Pipeline project(Fold what, const ProjectOptions& options = {});

}  // namespace PIXLANE_PUBLIC pixlane
