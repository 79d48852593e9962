// The stages that are timed, and the other images on which none may be much slower.
#include "bench/cases.hpp"

#include <fmt/core.h>

#include <set>

namespace pixlane::bench {
namespace {

struct Subject {
  std::string name;
  const char* format = "gray8";
  std::string text = name;  // `{}` stands where a stencil takes its border.
};

std::vector<Subject> point_subjects() {
  return {{"gray", "rgb8"},
          {"color(bgr)", "rgb8"},
          {"color(rgba)", "rgb8"},
          {"color(ycbcr)", "rgb8"},
          {"color(hsv)", "rgb8"},
          {"flatten", "rgba8"},
          {"channel(1)", "rgb8"},
          {"convert(f32)"},
          {"convert(u16)"},
          {"layout(planar)", "rgb8"},
          {"linear(1.2, 5)"},
          {"invert"},
          {"abs", "gray16s"},
          {"clamp(10%, 90%)"},
          {"gamma(0.8)"},
          {"lut", "gray8", find_stage("lut").examples[0]},
          {"threshold(50%)"},
          {"normalize(0.45, 0.22)"},
          {"color_matrix", "rgb8", find_stage("color_matrix").examples[0]},
          {"add(other)"},
          {"subtract(other)"},
          {"absdiff(other)"},
          {"minimum(other)"},
          {"maximum(other)"},
          {"multiply(other)"},
          {"divide(other)"},
          {"blend(other)"},
          {"multiply(0.7)"},
          {"divide(3)"},
          {"linear(1.2, 5) | invert | clamp(10%, 90%) | threshold(50%)"},
          {"linear(1.2) | gamma(0.8) | multiply(0.7) | divide(3)"},
          {"subtract(other) | multiply(other) | linear(2) | gamma(2)"},
          {"gray | linear(1.2) | gamma(0.8) | threshold(50%)", "rgb8"}};
}

std::vector<Subject> stencil_subjects() {
  std::vector<Subject> subjects;
  for (const std::string name :
       {"gaussian(1, 5)", "gaussian(2.5, 15)", "box(5)", "box(31)", "correlate([[1, 2, 0], [-1, 0, 1], [0.5, -2, 1]])",
        "sobel(x)", "sobel(magnitude)", "laplacian()", "unsharp(1)", "jacobi(1)", "erode(3)", "dilate(3)", "dilate(15)",
        "dilate(7, disk)", "open(3)", "close(3)"}) {
    subjects.push_back({name, "gray8", name.substr(0, name.size() - 1) + (name.ends_with("()") ? "{})" : ", {})")});
  }
  subjects.push_back({"chain", "rgb8", "gray | gaussian(1, 5, {0}) | dilate(3, {0}) | threshold(128)"});
  return subjects;
}

Case case_of(const Subject& subject, Format format, const char* border = "replicate") {
  return {fmt::format(fmt::runtime(subject.text), fmt::format("border={}", border)),
          {frame_width, frame_height, format}};
}

std::vector<std::pair<std::string, Case>> other_cases(const Subject& subject, bool stencil) {
  const Format usual = Format::parse(subject.format);
  std::vector<std::pair<std::string, Case>> cases;
  for (const Format format : {Format{usual.color, SampleType::u16}, Format{usual.color, SampleType::f32},
                              Format{ColorModel::rgb, usual.type}, Format{ColorModel::rgba, usual.type}}) {
    if (format != usual && (subject.name != "lut" || format.type == usual.type))
      cases.emplace_back(format.name(), case_of(subject, format));
  }
  cases.emplace_back("odd width", case_of(subject, usual)).second.input.width -= 1;
  cases.emplace_back("unaligned", case_of(subject, usual)).second.offset = 1;
  for (const char* border : {"reflect101", "symmetric", "wrap", "constant"}) {
    if (stencil) cases.emplace_back(border, case_of(subject, usual, border));
  }
  return cases;
}

}  // namespace

std::vector<NamedSpec> Case::with() const {
  return pipeline.inputs().empty() ? std::vector<NamedSpec>() : std::vector<NamedSpec>{{"other", input}};
}

std::function<void()> Case::runner(const EngineOptions& options, Memory memory) const {
  RunOptions run;
  if (memory == Memory::device) run.stream = nullptr;
  if (!with().empty()) run.with = {{"other", {}}};
  return [run, plan = Engine(options).prepare(pipeline, input, with()),
          rotation = Rotation(input, output(), memory, offset)]() mutable {
    if (!run.with.empty()) run.with[0].image = rotation.next().input;
    const Rotation::Pair& pair = rotation.next();
    plan.run(pair.input, pair.output, run);
  };
}

void add_stages(const std::string& prefix, const std::function<Trial(const Case&)>& time,
                const std::function<Trial(std::size_t bytes)>& time_copy, bool point_targets) {
  std::set<std::string> copies;
  for (const bool stencil : {false, true}) {
    for (const Subject& subject : stencil ? stencil_subjects() : point_subjects()) {
      const Case usual = case_of(subject, Format::parse(subject.format));
      const std::string name = fmt::format("stage/{}/{}", prefix, subject.name);
      const std::string copy = fmt::format("stage/{}/copy {:.0f} MB", prefix, usual.bytes() / 2e6);
      if (copies.insert(copy).second) add(copy, [=] { return time_copy(static_cast<std::size_t>(usual.bytes() / 2)); });
      add(name, [=] { return time(usual); });
      add({name, copy, point_targets && !stencil && subject.name != "color(hsv)" ? 1 / 0.85 : 0});
      for (const auto& [kind, other] : other_cases(subject, stencil)) {
        const std::string cliff = fmt::format("cliff/{}/{}/{}", prefix, subject.name, kind);
        add(cliff, [time, other = other] { return time(other); });
        add({cliff, name, 3, usual.bytes() / other.bytes()});
      }
    }
  }
}

}  // namespace pixlane::bench
