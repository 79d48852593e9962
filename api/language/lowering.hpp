// Lowering: from a pipeline's calls to a program, for one size and format of input.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "api/language/call.hpp"
#include "api/program/builder.hpp"

namespace pixlane::core {

using Notify = std::function<void(const std::string& notice)>;

/// Checks a pipeline against its inputs, and lowers it. Throws `PipelineError` or `ImageError`. `notify` is told of
/// what is allowed but probably not meant.
Program lower(const Pipeline& pipeline, const ImageSpec& input, std::span<const NamedSpec> with = {},
              const Notify& notify = {});

/// What a stage adds its operations through: a `Builder` that also knows the calls round the stage.
class StageBuilder : public Builder {
 public:
  StageBuilder(const ImageSpec& input, std::span<const NamedSpec> with, Notify notify);

  /// It is called once.
  Program run(const Pipeline& pipeline);

  /// The planes of an image argument.
  [[nodiscard]] const Planes& image(const Value& argument) const { return lowered_.at(argument.image().get()); }

  /// The format of the input from which the stage's chain starts.
  [[nodiscard]] Format chain_format() const;

  /// Says that the stage chooses a layout, which a result of one channel would not show.
  void note_layout(Layout layout) { layouts_[current_] = layout; }
  /// After `run`: the last that was chosen in the result's chain.
  [[nodiscard]] std::optional<Layout> chosen_layout() const;

  /// Says that the stage maps one full scale to another, with this factor.
  void note_rescaling(double factor) { rescalings_[current_] *= factor; }
  /// Says that the user has given the samples a scale of their own.
  void note_own_scale() { rescalings_[current_] = std::numeric_limits<double>::quiet_NaN(); }
  /// For a stage that takes both images to be in the same units: gives a notice if only one has been rescaled.
  void expect_same_scale(const Value& other);

 private:
  void lower_stage(const Call& call);
  [[nodiscard]] const Planes& input_of(const Call& call) const;
  [[nodiscard]] std::vector<std::string> input_names() const;

  Pipeline bound_;
  std::map<std::string, Planes> inputs_;
  std::unordered_map<const Call*, Planes> lowered_;
  std::unordered_map<const Call*, double> rescalings_;  // The product along each call's chain; NaN if unknown.
  std::unordered_map<const Call*, Layout> layouts_;
  Notify notify_;
  const Call* current_ = nullptr;
};

}  // namespace pixlane::core
