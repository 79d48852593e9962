// Counts and moments of an image that comes in bands. The host's kernels reduce each band, and these join the results.
#include "engine/passes/tally.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "api/program/sample_types.hpp"
#include "pixlane/error.hpp"
#include "support/arithmetic.hpp"
#include "support/files/atomic_file.hpp"
#include "support/overloaded.hpp"

namespace pixlane::engine {
namespace {

// Runs one reduction on bands, with a program for each height that they have.
class BandReducer {
 public:
  explicit BandReducer(Context& context) : context_(context) {}

  // The result lasts until the next call.
  const Image& reduce(const core::Operation& operation, const ImageView& rows, SampleType type, core::Size size) {
    if (!executable_ || rows.height() != height_) prepare(operation, rows.spec(), type, size);
    const core::Patch input{rows};
    const core::Job job{{&input, 1}, {result_}};
    executable_->run({&job, 1}, {});
    return result_;
  }

 private:
  void prepare(const core::Operation& operation, const ImageSpec& rows, SampleType type, core::Size size) {
    const int planes = rows.format.channels();
    core::Program program;
    core::Node node{.operation = operation, .inputs = {}, .serves = 1};
    for (int c = 0; c < planes; ++c) {
      node.inputs.push_back(2 * c);
      node.outputs.push_back(2 * c + 1);
      program.planes.push_back({rows.format.type, {rows.width, rows.height}});
      program.planes.push_back({type, size});
    }
    executable_.reset();
    result_ = Image({size.width, size.height, core::planar_format(planes, type)});
    program.inputs = {{rows, node.inputs}};
    program.outputs = {{{result_.spec(), node.outputs}}};
    program.nodes = {node};
    executable_ = context_.host(context_.host_backend()).prepare(std::make_shared<core::Program>(program), {});
    height_ = rows.height;
  }

  Context& context_;
  std::unique_ptr<core::Executable> executable_;
  Image result_;
  int height_ = 0;
};

template <class T>
T* samples_at(const Image& image, int y, int plane = 0) {
  return reinterpret_cast<T*>(image.view().address(0, y, plane));
}

// It holds the counts of one row of tiles.
class CountTally final : public Tally {
 public:
  CountTally(const ops::Count& count, const core::Measurement& measurement, const ImageSpec& image, Context& context)
      : count_(count),
        measurement_(measurement),
        planes_(image.format.channels()),
        reducer_(context),
        threads_(context.workers().slots()) {}

  // The totals, a band's result and the kernel's own, and 32 bits of a tile's counts for each thread.
  [[nodiscard]] std::size_t memory_needed(int /*rows*/) const override {
    const std::size_t of_a_tile = sizeof(ops::u64) * count_.bins * planes_;
    return 3 * of_a_tile * count_.columns + of_a_tile / 2 * threads_;
  }

  void add(const ImageView& rows, int top) override {
    for (int y = top; y < top + rows.height();) {
      const int row = y / count_.tile_height;
      const ops::Area tiles{0, row * count_.tile_height, count_.width, (row + 1) * count_.tile_height};
      const int last = std::min(tiles.bottom, count_.height);
      const int end = std::min(last, top + rows.height());
      if (y == tiles.top) totals_.assign(counts_in_a_plane() * planes_, 0);
      for (int index = 0; index < ops::Count::parts; ++index) {
        const ops::Area part = count_.part(tiles, index);
        const int first = std::max(part.top, y);
        const int height = std::min(part.bottom, end) - first;
        if (part.left < part.right && height > 0) add_counts(rows.region({0, first - top, rows.width(), height}));
      }
      if (end == last) finish_tiles(row);
      y = end;
    }
  }

 private:
  [[nodiscard]] std::size_t counts_in_a_plane() const { return std::size_t{1} * count_.bins * count_.columns; }

  // These rows all belong to the present row of tiles.
  void add_counts(const ImageView& rows) {
    ops::Count own = count_;
    own.height = own.tile_height = rows.height();
    const Image& counts = reducer_.reduce(own, rows, SampleType::u64, {count_.bins, count_.columns});
    std::ranges::transform(totals_, std::span(samples_at<ops::u64>(counts, 0), totals_.size()), totals_.begin(),
                           std::plus());
  }

  void finish_tiles(int row) {
    while (std::ssize(results) < planes_) results.emplace_back(measurement_.finished);
    for (int c = 0; c < planes_; ++c) {
      for (int column = 0; column < count_.columns; ++column)
        finish(&totals_[c * counts_in_a_plane() + std::size_t{1} * column * count_.bins], results[c],
               row * count_.columns + column);
    }
  }

  void finish(const ops::u64* counts, const Image& result, int tile) const {
    const std::optional<ops::Derive>& derive = measurement_.derive;
    if (!derive) {
      std::copy_n(counts, count_.bins, samples_at<ops::u64>(result, tile));
    } else if (derive->kind == ops::Derive::Kind::otsu_level) {
      *samples_at<float>(result, tile) = static_cast<float>(derive->best_threshold(counts));
    } else {
      with_sample_type(result.format().type, [&]<class T>() {
        derive->tabulate(counts,
                         [&](int level, int entry) { samples_at<T>(result, tile)[level] = static_cast<T>(entry); });
      });
    }
  }

  ops::Count count_;
  core::Measurement measurement_;
  int planes_;
  BandReducer reducer_;
  int threads_;
  std::vector<ops::u64> totals_;
};

// The deviation needs every segment's moments again once the mean is known. They come to a fortieth of a u8 image, so
// they wait in a temporary file, row after row.
class MomentTally final : public Tally {
 public:
  MomentTally(const core::Measurement& measurement, const ImageSpec& image, Context& context)
      : measurement_(measurement),
        derive_(measurement.derive.value()),
        planes_(image.format.channels()),
        width_(derive_.segments() * ops::Moments::fields),
        reducer_(context) {}

  [[nodiscard]] std::size_t memory_needed(int rows) const override { return sizeof(double) * width_ * planes_ * rows; }

  void add(const ImageView& rows, int top) override try {
    while (std::ssize(files_) < planes_) files_.push_back(core::scratch_file());
    const Image& moments = reducer_.reduce(ops::Moments{}, rows, SampleType::f64, {width_, rows.height()});
    for (int c = 0; c < planes_; ++c)
      std::fwrite(samples_at<double>(moments, 0, c), sizeof(double) * width_, rows.height(), files_[c].get());
    if (top + rows.height() < derive_.height) return;
    for (const core::File& file : files_) results.push_back(summary_of(file.get()));
    files_.clear();
  } catch (const std::system_error& error) {
    throw Error("cannot keep an image's sums in the temporary folder: " + error.code().message());
  }

 private:
  Image summary_of(std::FILE* file) const {
    std::vector<double> row(width_);
    int held = -1;
    const auto row_at = [&](int y) {
      if (y == held) return row.data();
      if (y == 0) core::restart(file);
      if (std::fread(row.data(), sizeof(double), row.size(), file) < row.size())
        throw std::system_error(EIO, std::generic_category());
      held = y;
      return row.data();
    };
    Image result(measurement_.finished);
    derive_.summarise(row_at, [&](int index, double value) {
      if (result.format().type == SampleType::f64) samples_at<double>(result, 0)[index] = value;
      if (result.format().type == SampleType::f32) samples_at<float>(result, 0)[index] = static_cast<float>(value);
    });
    return result;
  }

  core::Measurement measurement_;
  ops::Derive derive_;
  int planes_;
  int width_;
  BandReducer reducer_;
  std::vector<core::File> files_;  // For each plane.
};

}  // namespace

std::unique_ptr<Tally> make_tally(const core::Measurement& measurement, const ImageSpec& image, Context& context) {
  using Made = std::unique_ptr<Tally>;
  const core::Overloaded make{
      [&](const ops::Count& count) -> Made { return std::make_unique<CountTally>(count, measurement, image, context); },
      [&](const ops::Moments&) -> Made { return std::make_unique<MomentTally>(measurement, image, context); },
      [&](const ops::Percentiles& percentiles) { return make_rank_tally(percentiles, image, context.workers()); }};
  return std::visit(make, measurement.reduction);
}

}  // namespace pixlane::engine
