// `Projection`. It folds by running pipelines of its own, on slices seen as gray images of all their samples.
#include "pixlane/projection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "api/language/projections.hpp"
#include "api/language/variables.hpp"
#include "api/stages/project.hpp"
#include "engine/backends.hpp"
#include "engine/block.hpp"
#include "pixlane/stages.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

ImageSpec interleaved(ImageSpec spec) {
  spec.format.layout = Layout::interleaved;
  return spec;
}

bool is_flat(const ImageView& image) { return image.format().planes() == 1 && image.has_plain_rows(); }

ImageView samples_of(const ImageView& image) {
  const std::int64_t width = std::int64_t{image.width()} * image.format().channels();
  const ImageSpec spec{static_cast<int>(std::min<std::int64_t>(width, max_side + 1)),
                       image.height(),
                       {ColorModel::gray, image.format().type}};
  return {image.address(0, 0), spec, {image.planes()[0].row_stride, image.location()}};
}

// A pipeline refuses a value that it does not use.
RunOptions options_for(const Pipeline& pipeline, RunOptions options) {
  const std::vector<std::string> used = pipeline.variables();
  const auto is_unused = [&](const std::string& name) { return std::ranges::count(used, core::lowercase(name)) == 0; };
  std::erase_if(options.values, [&](const Argument& value) { return is_unused(value.name); });
  std::erase_if(options.each, [&](const Each& each) { return each.images() == nullptr && is_unused(each.name()); });
  return options;
}

// What one `project` holds.
class Accumulator {
 public:
  Accumulator(const core::Call& call, std::size_t slices)
      : before_(call.source), what_(core::Arguments(call).choice<Fold>("what")), room_(slices) {}

  [[nodiscard]] const Pipeline& before() const { return before_; }
  /// Of the first slice. It is folded interleaved.
  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] bool is_empty() const { return count_ == 0; }
  [[nodiscard]] bool keeps_slices() const { return what_ == Fold::median; }

  // Nothing is lost if this throws.
  void expect(const ImageSpec& given, Location location) {
    const ImageSpec spec = interleaved(given);
    if (count_ == 0) spec_ = spec, layout_ = given.format.layout, location_ = location;
    if (spec == spec_) return;
    const bool same_size = spec.width == spec_.width && spec.height == spec_.height;
    throw ImageError(fmt::format(
        "project: slice {} is {}, and the first is {}; put {} before it", count_ + 1, spec.name(), spec_.name(),
        !same_size                              ? fmt::format("resize({}, {})", spec_.width, spec_.height)
        : spec.format.type != spec_.format.type ? fmt::format("convert({})", to_string(spec_.format.type))
                                                : fmt::format("color({})", to_string(spec_.format.color))));
  }

  // Where the stages before it put the next slice.
  ImageView place(const RunOptions& options) {
    if (!keeps_slices()) {
      if (slice_.spec() != spec_) slice_ = Image(spec_, location_);
      return slice_;
    }
    if (count_ == 0 || count_ == room_) {
      room_ = count_ == 0 ? std::max<std::size_t>(room_, 1) : 2 * room_;
      Image larger = engine::block_of(room_ * spec_.bytes(), location_,
                                      fmt::format("the median of {} slices of {}", room_, spec_.name()));
      if (count_ > 0 && options.stream) engine::gpu_memory().wait(*options.stream, location_.device);
      for (std::size_t i = 0; i < count_; ++i) copy(slice_in(held_, i), slice_in(larger, i));
      held_ = std::move(larger);
    }
    return slice_in(held_, count_);
  }

  void add(const Engine& engine, const ImageView& slice, const RunOptions& options) {
    if (!keeps_slices()) {
      const ImageView samples = samples_of(slice);
      ImageSpec spec = samples.spec();
      if (adds()) spec.format = {ColorModel::gray_alpha, SampleType::f32, Layout::planar};
      if (next_.spec() != spec) next_ = Image(spec, location_);
      engine.run(
          step(), samples, next_,
          {.stream = options.stream, .with = {{"held", count_ == 0 ? samples : held_.view()}}, .any_layout = true});
      std::swap(held_, next_);
    }
    ++count_;
  }

  [[nodiscard]] Image result(const Engine& engine, const RunOptions& options) const {
    ImageSpec spec = spec_;
    if (adds()) spec.format.type = SampleType::f32;
    Image folded(spec, location_);
    if (keeps_slices()) {
      take_medians(engine, folded, options);
      return folded;
    }
    // What an infinite sum has lost is NaN.
    const Pipeline total = "formula(if(c1 == c1, c0 + c1, c0) / $count)";
    const Pipeline pipeline = adds() ? total : Pipeline();
    engine.run(
        pipeline, held_, samples_of(folded),
        options_for(pipeline, {.stream = options.stream, .values = {{"count", what_ == Fold::mean ? count_ : 1}}}));
    return folded;
  }

 private:
  [[nodiscard]] bool adds() const { return what_ == Fold::mean || what_ == Fold::sum; }

  [[nodiscard]] ImageView slice_in(Image& block, std::size_t index) const {
    return {block.bytes().data() + index * spec_.bytes(), spec_, {.location = location_}};
  }

  // A sum is two floats: the rounded sum, and the sum of what each rounding lost (Knuth's two-sum). So integers add up
  // exactly, as they would in a double.
  [[nodiscard]] const Pipeline& step() const {
    static const auto& steps =
        core::lasting(std::vector<Pipeline>{"maximum(held)", "minimum(held)", "formula([c0, 0], type=f32)",
                                            "formula([held.c0 + c0, held.c1 + ((held.c0 - (held.c0 + c0 - (held.c0 + "
                                            "c0 - held.c0))) + (c0 - (held.c0 + c0 - held.c0)))], type=f32)"});
    return steps[adds() ? (count_ == 0 ? 2 : 3) : what_ == Fold::max ? 0 : 1];
  }

  void take_medians(const Engine& engine, Image& folded, const RunOptions& options) const {
    const Format format{ColorModel::gray, spec_.format.type};
    const std::size_t bytes = spec_.bytes();
    for (std::size_t first = 0; first < bytes; first += max_side) {
      const auto width = static_cast<int>(std::min<std::size_t>(bytes - first, max_side) / size_of(format.type));
      const ImageView rows(held_.bytes().data() + first, {width, static_cast<int>(count_), format},
                           {static_cast<std::ptrdiff_t>(bytes), location_});
      engine.run(core::median_of_rows(), rows,
                 ImageView(folded.bytes().data() + first, {width, 1, format}, {.location = location_}),
                 {.stream = options.stream});
    }
  }

  Pipeline before_;
  Fold what_;
  std::size_t room_;  // For a median's slices.
  std::size_t count_ = 0;
  ImageSpec spec_;
  Layout layout_ = Layout::interleaved;
  Location location_;
  Image slice_;
  Image held_;  // The fold so far, or all the slices.
  Image next_;
};

}  // namespace

class Projection::State {
 public:
  State(Engine engine, Pipeline pipeline, std::size_t slices)
      : engine_(std::move(engine)), pipeline_(std::move(pipeline)), slices_(slices) {
    if (!projects(pipeline_)) throw PipelineError("a Projection needs a pipeline with the stage project");
  }

  // `Slice` is `ImageView` or `ImageSource`.
  template <class Slice>
  void add(const Slice& slice, Location location, const RunOptions& options) {
    if (!cut_) {
      // This checks the stages after the fold too, before any work.
      std::ignore = engine_.output_specs(pipeline_, slice, options);
      start(options);
      slice_location_ = location;
    }
    RunOptions own = options_for(before_, options);
    own.any_layout = true;
    const std::vector<ImageSpec> specs = engine_.output_specs(before_, slice, own);
    const EngineOptions& engine = engine_.options();
    for (std::size_t i = 0; i < accumulators_.size(); ++i) {
      // A running fold stays where the work is. All the slices might not fit there.
      const bool goes_to_gpu = engine.backend == Backend::cuda && !accumulators_[i].keeps_slices();
      accumulators_[i].expect(specs[i], location.memory == Memory::device ? location
                                        : goes_to_gpu                     ? Location{Memory::device, engine.device}
                                                                          : Location{});
    }
    if constexpr (std::is_same_v<Slice, ImageView>) {
      const auto takes_it_as_it_is = [](const Accumulator& accumulator) {
        return accumulator.before().result()->is_main_input() && !accumulator.keeps_slices();
      };
      if (is_flat(slice) && std::ranges::all_of(accumulators_, takes_it_as_it_is)) {
        for (Accumulator& accumulator : accumulators_) accumulator.add(engine_, slice, options);
        return;
      }
    }
    std::vector<NamedImages> places;
    for (std::size_t i = 0; i < accumulators_.size(); ++i)
      places.push_back({names_[i], accumulators_[i].place(options)});
    engine_.run_into(before_, slice, places, own);
    for (std::size_t i = 0; i < accumulators_.size(); ++i) accumulators_[i].add(engine_, places[i].images[0], options);
  }

  // Calls `use(engine, pipeline, input, options)` for the stages that follow.
  template <class Use>
  auto finish(const RunOptions& options, const Use& use) {
    if (!cut_ || accumulators_[0].is_empty()) throw ImageError("project: there is no slice to fold");
    RunOptions own = options_for(cut_->after, options);
    own.each.clear();
    std::vector<Image> folded;
    for (const Accumulator& accumulator : accumulators_) folded.push_back(accumulator.result(engine_, options));
    std::vector<Image> interleaved;  // A stream may still be reading these.
    for (std::size_t i = 0; i < folded.size(); ++i) {
      if (accumulators_[i].layout() == Layout::interleaved) continue;
      interleaved.push_back(std::move(folded[i]));
      folded[i] = engine_.run("layout(planar)", interleaved.back(), {.stream = options.stream});
    }
    for (std::size_t i = 1; i < folded.size(); ++i) own.with.push_back({cut_->folds[i].input, folded[i]});
    auto result = use(engine_, cut_->after, folded[0], own);
    // The folded images end here.
    if (options.stream) engine::gpu_memory().wait(*options.stream, engine_.options().device);
    return result;
  }

  [[nodiscard]] Location slice_location() const { return slice_location_; }

 private:
  void start(const RunOptions& options) {
    std::vector<std::string> inputs;
    for (const NamedImage& further : options.with) inputs.emplace_back(further.name);
    for (const Each& each : options.each) {
      if (each.images() != nullptr) inputs.push_back(each.name());
    }
    pipeline_ = pipeline_.bound_to(inputs);
    core::Projections cut(pipeline_);
    for (const Each& each : options.each) {
      const std::vector<std::string> read_after = each.images() != nullptr ? cut.after.inputs() : cut.after.variables();
      if (std::ranges::count(read_after, core::lowercase(each.name())) != 0)
        throw PipelineError(fmt::format(
            "'{}' is given for each slice, but is read after project, where there is one image", each.name()));
    }
    std::vector<NamedPipeline> results;
    for (const core::Projections::Fold& fold : cut.folds) {
      names_.push_back(fmt::format("slice_{}", names_.size()));
      results.push_back({names_.back(), accumulators_.emplace_back(*fold.call, slices_).before()});
    }
    before_ = output(results);
    cut_ = std::move(cut);
  }

  Engine engine_;
  Pipeline pipeline_;
  std::size_t slices_;
  Location slice_location_;
  std::optional<core::Projections> cut_;
  Pipeline before_;  // With a result for each accumulator.
  std::vector<std::string> names_;
  std::vector<Accumulator> accumulators_;
};

Projection::Projection(const Engine& engine, const Pipeline& pipeline, std::size_t slices)
    : state_(std::make_unique<State>(engine, pipeline, slices)) {}
Projection::Projection(Projection&& other) noexcept = default;
Projection& Projection::operator=(Projection&& other) noexcept = default;
Projection::~Projection() = default;

void Projection::add(const ImageView& slice, const RunOptions& options) {
  state_->add(slice, slice.location(), options);
}

void Projection::add(const ImageSource& slice, const RunOptions& options) { state_->add(slice, {}, options); }

Image Projection::run(const RunOptions& options) {
  return state_->finish(
      options, [&](const Engine& engine, const Pipeline& after, const ImageView& folded, const RunOptions& own) {
        Image result = engine.run(after, folded, own);
        if (result.location().memory == state_->slice_location().memory) return result;
        if (own.stream) engine::gpu_memory().wait(*own.stream, folded.location().device);
        return result.to(state_->slice_location());
      });
}

Tables Projection::run_into(const std::vector<NamedImages>& outputs, const RunOptions& options) {
  return state_->finish(options, [&](const Engine& engine, const Pipeline& after, const ImageView& folded,
                                     const RunOptions& own) { return engine.run_into(after, folded, outputs, own); });
}

}  // namespace pixlane
