// Seeded random pipelines, drawn from the list of stages.
#include "tests/support/graphs.hpp"

#include <algorithm>

#include "tests/support/validation.hpp"

namespace pixlane::test {
namespace {

class Drawer {
 public:
  Drawer(Random& random, const Graph& graph) : random_(random), graph_(graph), images_{input(), input("other")} {}

  // Many draws are refused, for their parameters or for the format; it draws until one is not.
  Pipeline extend(const Pipeline& source) {
    const auto kind = random_.pick<StageKind>({StageKind::point, StageKind::point, StageKind::point, StageKind::point,
                                               StageKind::stencil, StageKind::stencil, StageKind::stencil,
                                               StageKind::stencil, StageKind::reduce});
    format_ = source.output_spec(graph_.input, graph_.with).format;
    while (true) {
      const StageInfo& info = stages()[random_.between(0, static_cast<int>(stages().size()) - 1)];
      if (info.kind != kind) continue;
      std::vector<Argument> arguments;
      for (const ParameterInfo& parameter : info.parameters) {
        if (parameter.required || random_.one_in(parameter.name == "fill" ? 5 : 2))
          arguments.push_back({parameter.name, value(parameter)});
      }
      try {
        const Pipeline longer = source | stage(info.name, arguments);
        if (accepts(longer, graph_.input, graph_.with)) return images_.emplace_back(longer);
      } catch (const PipelineError&) {
        continue;
      }
    }
  }

  Pipeline earlier() { return random_.pick(images_); }

 private:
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

  Value level() { return random_.one_in(3) ? Value(random_.between(-3, 200)) : Value(Percent{random_.real(-10, 110)}); }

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
      return list(columns, [&] { return random_.one_in(5) ? 0 : random_.real(-1, 3) / (color ? 3 : rows * columns); });
    });
  }

  Value value(const ParameterInfo& parameter) {
    switch (parameter.kind) {
      case ParameterKind::integer:
        return parameter.name == "size" ? random_.pick<int>({2, 3, 4, 5, 8, 11, 16, 20, 32, 64, 150})
                                        : random_.between(0, 3);
      case ParameterKind::number: return random_.real(0.1, parameter.name == "percent" ? 100 : 2.2);
      case ParameterKind::numbers: return one_or_each([&] { return Value(random_.real(0.2, 1.8)); });
      case ParameterKind::levels: return one_or_each([&] { return level(); });
      case ParameterKind::word: return random_.pick(parameter.words);
      case ParameterKind::window: return random_.one_in(2) ? Value(side()) : list(2, [&] { return side(); });
      case ParameterKind::matrix: return matrix(parameter);
      case ParameterKind::operand: break;
    }
    return random_.one_in(4) ? one_or_each([&] { return level(); }) : Value(earlier());
  }

  Random& random_;
  const Graph& graph_;
  std::vector<Pipeline> images_;
  Format format_;
};

}  // namespace

Graph draw_graph(Random& random) {
  Graph graph;
  const int longest = small_cases_only() ? 300 : 700;
  graph.input = {random.one_in(5) ? random.between(1, 6) : random.between(7, longest),
                 random.one_in(5) ? random.between(1, 6) : random.between(7, longest / 4), random.format()};
  graph.with = {{"other", {graph.input.width, graph.input.height, random.format()}}};
  Drawer drawer(random, graph);
  for (int count = random.between(1, 8); count > 0; --count)
    graph.pipeline = drawer.extend(random.one_in(6) ? drawer.earlier() : graph.pipeline);
  return graph;
}

}  // namespace pixlane::test
