// Lowering: from a pipeline's calls to a program, for one size and format of input and one set of values.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/language/call.hpp"
#include "api/program/builder.hpp"

namespace pixlane::core {

using Notify = std::function<void(const std::string& notice)>;

/// Checks a pipeline without variables against its inputs, and lowers it. Throws `PipelineError` or `ImageError`.
Program lower(const Pipeline& pipeline, const ImageSpec& input, std::span<const NamedSpec> with = {});

std::vector<std::string> input_names(std::span<const NamedSpec> with);
std::vector<ImageSpec> specs_of(const ImageSpec& input, std::span<const NamedSpec> with);

/// All that a program depends on beside its pipeline.
struct Particulars {
  std::span<const ImageSpec> inputs;       ///< The main one, then the further ones.
  std::span<const Value* const> values{};  ///< One for each of `StageBuilder::variables`.
  std::span<const Layout> layouts{};       ///< If given, one for each result, in place of the pipeline's.
  bool may_shrink = false;                 ///< Whether the main input may be decoded smaller: see `Program::shrink`.
  std::span<const int> table_widths{};     ///< If given, one for each result: that of its table of objects, or 0.
};

/// What a stage adds its operations through: a `Builder` that also knows the calls round the stage. It does once what
/// follows from the pipeline alone, and then lowers it for image after image. Each thread needs a copy of its own.
class StageBuilder : public Builder {
 public:
  StageBuilder(const Pipeline& pipeline, std::span<const std::string> further_inputs);

  [[nodiscard]] const std::vector<std::string>& variables() const { return variables_; }
  /// `notify` is told of what is allowed but probably not meant.
  Program run(const Particulars& particulars, const Notify* notify = nullptr);
  /// See `Pipeline::transform`.
  Transform transform(std::span<const ImageSpec> inputs);
  /// After `run`: the last that was chosen in the result's chain.
  [[nodiscard]] std::optional<Layout> chosen_layout() const { return steps_.back().notes.layout; }
  /// Whether any run has had a stage work on the planes of a camera frame.
  [[nodiscard]] bool has_used_yuv_planes() const { return has_used_yuv_planes_; }

  // For the stages:

  /// The planes of an image argument.
  [[nodiscard]] const Planes& image(const Value& argument) const { return step_of(argument).planes; }
  /// The format of the input from which the stage's chain starts.
  [[nodiscard]] Format chain_format() const { return steps_[steps_[current_].head].planes.spec.format; }
  /// Says that the stage chooses a layout, which a result of one channel would not show.
  void note_layout(Layout layout) { notes().layout = layout; }
  /// Says that the stage maps one full scale to another, with this factor.
  void note_rescaling(double factor) { notes().rescaling *= factor; }
  /// Says that the user has given the samples a scale of their own.
  void note_own_scale() { notes().rescaling = std::numeric_limits<double>::quiet_NaN(); }
  /// For a stage that takes both images to be in the same units: gives a notice if only one has been rescaled.
  void expect_same_scale(const Value& other);
  /// Says where the stage takes its input's positions. A geometry stage that does not say has no such matrix.
  void note_transform(const Transform& transform) { notes().transform = transform; }
  /// Says that the stage only resamples its input to this size, and so would take a smaller one in its place.
  void note_resized(Size size) { notes().resized = size; }
  /// For such a stage: the size of its input, or of the image that this stands for.
  [[nodiscard]] Size size_before_shrinking(const Planes& input) const;
  void note_yuv_planes() { has_used_yuv_planes_ = true; }
  /// For a stage that gives a table of objects: how many the caller has room for, if it says.
  [[nodiscard]] std::optional<int> table_room() const;
  /// Whether the transform is wanted, for a stage that would have to work it out.
  [[nodiscard]] bool wants_transform() const { return wants_transform_; }

 private:
  struct Notes {
    double rescaling = 1;                  // The product along the chain; NaN if unknown.
    std::optional<Layout> layout{};        // The chain's last.
    std::optional<Transform> transform{};  // The stage's own.
    std::optional<Size> resized{};         // Likewise.
  };

  // One call, and what the latest run made of it.
  struct Step {
    const Call* call = nullptr;
    std::optional<Call> written{};  // For a call that has variables.
    std::size_t source = 0;
    std::size_t head = 0;
    std::size_t input = 0;  // For an input: its position, or one past the last if it is not supplied.
    std::uint64_t serves = 0;
    Planes planes{};
    Notes notes{};
  };

  [[nodiscard]] const Step& step_of(const Value& argument) const {
    return steps_[positions_.at(argument.image().get())];
  }
  Notes& notes() { return steps_[current_].notes; }
  void find_what_steps_serve();
  void find_lone_reader();
  Program lower_all(const Particulars& particulars, int shrink, const Notify* notify);
  void lower_step(Step& step);
  void add_results(std::span<const Layout> layouts);
  [[noreturn]] void refuse_unknown_input(const Call& call) const;

  Pipeline bound_;
  std::vector<std::string> input_names_;
  std::vector<std::string> variables_;
  std::vector<Step> steps_;
  std::vector<std::size_t> results_;
  std::unordered_map<const Call*, std::size_t> positions_;
  std::vector<Planes> inputs_;
  std::optional<std::size_t> lone_reader_;  // The step that alone reads the main input.
  Size main_size_{};                        // Before shrinking.
  std::span<const int> table_widths_;
  const Notify* notify_ = nullptr;
  std::size_t current_ = 0;
  bool wants_transform_ = false;
  bool has_used_yuv_planes_ = false;
};

}  // namespace pixlane::core
