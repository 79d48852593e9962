// Seeded random pipelines, drawn from the list of stages.
#include "tests/helpers/graphs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

class Drawer {
 public:
  Drawer(Random& random, const Graph& graph, Numbers numbers)
      : random_(random), graph_(graph), numbers_(numbers), images_{graph.pipeline, input("other")} {}

  // Many draws are refused, for their parameters or for the format; it draws until one is not.
  Pipeline extend(const Pipeline& source, bool last) {
    const auto kind = random_.pick<StageKind>(
        {StageKind::point, StageKind::point, StageKind::point, StageKind::point, StageKind::stencil, StageKind::stencil,
         StageKind::stencil, StageKind::stencil, StageKind::reduce, StageKind::reduce, StageKind::geometry,
         StageKind::geometry, StageKind::geometry, StageKind::objects});
    spec_ = source.output_spec(graph_.input, graph_.with);
    format_ = spec_.format;
    // Few stages read these.
    const bool special = format_.is_camera() || format_.type == SampleType::f16 || format_.type == SampleType::i32;
    while (true) {
      const StageInfo& info = stages()[random_.between(0, static_cast<int>(stages().size()) - 1)];
      if (info.kind != (special ? StageKind::point : kind)) continue;
      std::vector<Argument> arguments;
      for (const ParameterInfo& parameter : info.parameters) {
        // The hardware sampler's bytes may differ.
        if (parameter.name != "sampler" && (parameter.required || random_.one_in(parameter.name == "fill" ? 5 : 2)))
          arguments.push_back({parameter.name, value(info, parameter)});
      }
      try {
        const Pipeline start = before(info, source, arguments);
        const Pipeline longer = start | stage(info.name, arguments);

        const ImageSpec result = longer.output_spec(graph_.input, graph_.with);
        if (std::int64_t{result.width} * result.height <= most_pixels && (last || !result.format.is_table()))
          return images_.emplace_back(longer);
      } catch (const PipelineError&) {
        continue;
      }
    }
  }

  Pipeline earlier() { return random_.pick(images_); }

 private:
  static constexpr int most_pixels = 200'000;

  double or_extreme(double tame) {
    if (numbers_ == Numbers::tame || random_.one_in(2)) return tame;
    const auto size =
        random_.pick<double>({1e-44, 1e-30, 1e-6, 2, 128, 200, 256, 32768, 65536, 0x1p24, 0x1p31, 0x1p32, 1e19, 3e38});
    return size * (random_.one_in(2) ? 1 : random_.real(0.9, 1.1)) * (random_.one_in(3) ? -1 : 1);
  }

  // These would hardly ever be given an input that they take. It changes their arguments to suit.
  Pipeline before(const StageInfo& info, const Pipeline& source, std::vector<Argument>& arguments) {
    if (info.name == "untile") {
      arguments = {{"size", arguments[0].value}, {"like", source}};
      return source | stage("tile_mean", {arguments[0]});
    }
    if (info.kind == StageKind::objects) {
      // A run would fail on a negative label.
      const Pipeline labels = earlier() | channel(0) | convert(SampleType::u8);
      const bool takes_labels = info.name == "watershed" || info.name == "overlay";
      if (takes_labels) arguments[0].value = random_.one_in(2) ? labels : labels | threshold(200) | label();
      if (info.name == "regions") return source | channel(0) | convert(SampleType::u16);
      return info.name == "overlay" ? source : source | channel(0);
    }
    if (info.name == "remap")
      arguments[0].value = earlier() | color(ColorModel::gray_alpha) | convert(SampleType::f32) |
                           convert(SampleType::f32, {{spec_.width, spec_.height / 2}});
    return source;
  }

  // Near the corners of a rectangle, or of a matrix that changes nothing.
  Value geometry(const std::string& name, bool perspective) {
    const auto near = [&](double value, double spread) {
      const double tame = value + random_.real(-spread, spread);
      return Value(numbers_ == Numbers::extreme && spread > 0 && random_.one_in(3) ? or_extreme(tame) : tame);
    };
    if (name != "matrix")
      return {
          {near(0, 9), near(0, 9)}, {near(60, 9), near(0, 9)}, {near(60, 9), near(40, 9)}, {near(0, 9), near(40, 9)}};
    const double tilt = perspective ? 0.004 : 0;
    return {{near(1, 0.8), near(0, 0.5), near(0, 30)},
            {near(0, 0.5), near(1, 0.8), near(0, 30)},
            {near(0, tilt), near(0, tilt), 1}};
  }

  Value integer(const StageInfo& info, const std::string& name) {
    if (name == "size" || name == "bins") return random_.pick<int>({2, 3, 4, 5, 8, 11, 16, 20, 32, 64, 150});
    if (name == "connectivity") return random_.pick<int>({4, 8});
    if (info.kind != StageKind::geometry) return random_.between(0, 3);
    if (name == "width" || name == "height" || name == "shorter")
      return random_.between(1, 3 * (name == "width" ? spec_.width : spec_.height) / 2);
    return random_.between(0, 12);
  }

  int side() { return 1 + 2 * (random_.one_in(12) ? random_.between(5, 20) : random_.between(0, 3)); }

  template <class Draw>
  Value list(int count, const Draw& draw) {
    std::vector<Value> items(count);
    std::ranges::generate(items, draw);
    return items;
  }

  template <class Draw>
  Value one_or_each(const Draw& draw) {
    return random_.one_in(3) ? list(format_.channels() - random_.between(0, format_.has_alpha() ? 1 : 0), draw)
                             : draw();
  }

  Value level() {
    return random_.one_in(3) ? Value(or_extreme(random_.between(-3, 200)))
                             : Value(Percent{or_extreme(random_.real(-10, 110))});
  }

  Value number(const std::string& name) {
    if (name == "degrees") return or_extreme(random_.one_in(3) ? 90 * random_.between(-2, 2) : random_.real(-180, 180));
    const double tame = random_.real(0.1, name == "percent" ? 100 : 2.2);
    // The reference would take minutes over the window of a huge sigma.
    return name.starts_with("sigma") ? std::min(or_extreme(tame), 3.0) : or_extreme(tame);
  }

  Value matrix(const ParameterInfo& parameter) {
    if (parameter.name == "table") {
      const int entries = format_.type == SampleType::u16 ? 65536 : 256;
      return list(random_.one_in(3) ? 3 : 1,
                  [&] { return list(entries, [&] { return random_.between(0, entries - 1); }); });
    }
    const bool color = parameter.name == "matrix";
    const int columns = color ? random_.between(3, 4) : std::min(side(), 13);
    const int rows = color ? 3 : std::min(side(), 13);
    return list(rows, [&] {
      return list(columns, [&] {
        return random_.one_in(5) ? 0 : or_extreme(random_.real(-1, 3) / (color ? 3 : rows * columns));
      });
    });
  }

  Value value(const StageInfo& info, const ParameterInfo& parameter) {
    switch (parameter.kind) {
      case ParameterKind::integer: return integer(info, parameter.name);
      case ParameterKind::number: return number(parameter.name);
      case ParameterKind::level: return level();
      case ParameterKind::image: return earlier();
      case ParameterKind::expression: return draw_expression(random_, format_.channels());
      case ParameterKind::numbers: return one_or_each([&] { return Value(or_extreme(random_.real(0.2, 1.8))); });
      case ParameterKind::levels: return one_or_each([&] { return level(); });
      case ParameterKind::word: return random_.pick(parameter.words);
      case ParameterKind::window: return random_.one_in(2) ? Value(side()) : list(2, [&] { return side(); });
      case ParameterKind::matrix:
        return info.kind == StageKind::geometry ? geometry(parameter.name, info.name == "warp_perspective")
                                                : matrix(parameter);
      case ParameterKind::operand: break;
    }
    return random_.one_in(4) ? one_or_each([&] { return level(); }) : Value(earlier());
  }

  Random& random_;
  const Graph& graph_;
  Numbers numbers_;
  std::vector<Pipeline> images_;
  ImageSpec spec_;  // Of the image that is being extended.
  Format format_;
};

}  // namespace

std::string draw_expression(Random& random, int channels) {
  const std::function<std::string(int)> draw = [&](int depth) -> std::string {
    if (depth > 0) {
      const std::string first = draw(depth - 1);
      const std::string second = draw(random.between(0, depth - 1));
      const std::string third = draw(0);
      const char* form = random.pick<const char*>({"({0} + {1})",
                                                   "({0} - {1})",
                                                   "{0} * {1} / full",
                                                   "{0} / ({1} + 3%)",
                                                   "-{0}",
                                                   "if({0} > {1}, {2}, {1})",
                                                   "({0} <= {1} or not {2} == {1} and {2}) * full",
                                                   "min({0}, {1})",
                                                   "max({0}, {1}, {2})",
                                                   "abs({0})",
                                                   "clamp({0}, {1}, {2})",
                                                   "floor({0})",
                                                   "round({0})",
                                                   "mod({0}, {1})",
                                                   "mix({0}, {1}, 0.3)",
                                                   "sqrt({0} * full)",
                                                   "hypot({0}, {1})",
                                                   "pow({0}, {1} / full)",
                                                   "exp({0} / full)",
                                                   "log({0})",
                                                   "sin({0}) * {1}",
                                                   "cos({0}) * {1}",
                                                   "atan2({0}, {1}) * 20%"});
      return fmt::format(fmt::runtime(form), first, second, third);
    }
    if (random.one_in(4)) return random.pick<const char*>({"x", "y", "width", "height", "0.7", "30%", "0"});
    const std::string image = random.one_in(2) ? fmt::format("c{}", random.between(0, channels - 1))
                                               : random.pick<const char*>({"v", "v", "other.c0"});
    const int reach = random.one_in(5) ? 127 : 3;
    const int right = random.between(-reach, reach);
    return random.one_in(3) ? fmt::format("{}[{}, {}]", image, right, random.between(-reach, reach)) : image;
  };
  if (!random.one_in(4)) return draw(random.between(0, 4));
  std::string list = draw(random.between(0, 3));
  for (int more = random.between(0, 3); more > 0; --more) list += ", " + draw(random.between(0, 2));
  return "[" + list + "]";
}

Graph draw_graph(Random& random, Numbers numbers) {
  Graph graph;
  const int longest = small_cases_only() ? 300 : 700;
  graph.input = {random.one_in(5) ? random.between(1, 6) : random.between(7, longest),
                 random.one_in(5) ? random.between(1, 6) : random.between(7, longest / 4), random.format()};
  graph.with = {{"other", {graph.input.width, graph.input.height, random.format()}}};
  if (random.one_in(8)) {
    graph.input.format =
        Format::parse(random.pick<const char*>({"nv12", "i420-bt709", "yuyv-full", "nv12-bt709-full"}));
    if (graph.input.format.color == ColorModel::yuyv)
      graph.with[0].spec.width = graph.input.width += graph.input.width % 2;
    graph.pipeline = color(ColorModel::rgb);
  }
  Drawer drawer(random, graph, numbers);
  // After a few extreme stages an image is flat, and shows nothing more.
  for (int count = random.between(1, numbers == Numbers::tame ? 8 : 3); count > 0; --count) {
    graph.pipeline = drawer.extend(random.one_in(6) ? drawer.earlier() : graph.pipeline, count == 1);
    if (count > 1) graph.earlier.push_back(graph.pipeline);
  }
  return graph;
}

}  // namespace pixlane::test
