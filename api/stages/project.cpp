// The stage `project`. A program has one image, so here it folds a stack of one; engine/projection.cpp folds the rest.
#include "api/stages/project.hpp"

#include "api/stages/common.hpp"

namespace pixlane {
namespace core {
namespace {

const std::vector<std::string>& fold_names() {
  static const auto& names = lasting_words({"max", "min", "median", "mean", "sum"});
  return names;
}

const std::vector<std::string>& axis_names() {
  static const auto& names = lasting_words({"z", "t", "c"});
  return names;
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const auto fold = arguments.choice<Fold>("what");
  if (fold != Fold::mean && fold != Fold::sum) return input;
  Planes output = input;
  output.spec.format.type = SampleType::f32;
  for (PlaneId& plane : output.ids) plane = builder.cast(plane, SampleType::f32);
  return output;
}

Planes lower_median(const Arguments& /*arguments*/, const Planes& input, StageBuilder& builder) {
  return builder.reshaped(ops::ColumnMedian{input.spec.height}, input, {input.spec.width, 1});
}

}  // namespace

Stage project_stage() {
  return {
      {.name = "project",
       .kind = StageKind::stack,
       .help =
           "Folds the pages of a file, or the images of a list or stack, into one, in every channel. The stages before "
           "it run on each, and those after it on the result.",
       .parameters = {{.name = "what",
                       .kind = ParameterKind::word,
                       .help = "the median of n is element n / 2; mean and sum are f32, in the input's units",
                       .required = true,
                       .words = fold_names()},
                      {.name = "axis",
                       .kind = ParameterKind::word,
                       .help = "of an ImageJ hyperstack, whose other axes then stay as pages",
                       .named_only = true,
                       .words = axis_names()}},
       .examples = {"project(max)", "invert | project(mean) | convert(u8, scale=1)"}},
      lower,
      GridEffect::none};
}

Pipeline median_of_rows() {
  static const auto& stage = lasting(
      Stage{{.name = "median_of_rows", .kind = StageKind::reduce, .help = {}}, lower_median, GridEffect::warps});
  return Pipeline(make_call(stage, make_input("input"), {}));
}

}  // namespace core

Pipeline project(Fold what, const ProjectOptions& options) {
  return stage("project", {{"what", core::word_for(what, core::fold_names())},
                           {"axis", options.axis ? core::word_for(*options.axis, core::axis_names()) : Value()}});
}

}  // namespace pixlane
