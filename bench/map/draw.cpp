// Drawing cases from the list of stages. What a parameter's kind and range do not tell comes from the stage's examples.
#include "bench/map/draw.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <random>

#include "api/language/call.hpp"

namespace pixlane::bench::map {
namespace {

constexpr int most_attempts = 200;
// Beyond these a case takes much time or memory, and shows nothing new.
constexpr double most_multiply_adds_a_pixel = 2500;
constexpr double most_growth = 2.5;

// A call as text. Its first size is kept apart, so that the next larger can take its place.
struct Drawn {
  std::string before{};
  int size = 0;
  int step = 0;
  std::string after{};

  void add(const std::string& text) { (size == 0 ? before : after) += text; }
  void add_size(int value, int its_step) {
    if (size != 0) return add(std::to_string(value));
    size = value;
    step = its_step;
  }
  [[nodiscard]] std::string text(int steps = 0) const {
    return size == 0 ? before : fmt::format("{}{}{}", before, size + steps * step, after);
  }
};

class Drawer {
 public:
  explicit Drawer(const DrawOptions& options) : options_(options), random_(options.seed) {
    for (const StageInfo& stage : stages()) {
      if (options.stages.empty()) stages_.push_back(&stage);
    }
    for (const std::string& name : options.stages) stages_.push_back(&find_stage(name));
  }

  std::vector<Case> draw() {
    std::vector<Case> cases;
    while (cases.size() < options_.cases) {
      const std::size_t before = cases.size();
      std::ranges::shuffle(stages_, random_);
      for (const StageInfo* stage : stages_) {
        for (int attempt = 0; attempt < most_attempts && cases.size() < options_.cases; ++attempt) {
          if (try_stage(*stage, cases)) break;
        }
      }
      if (cases.size() == before) throw Error("no case could be drawn for these stages");
    }
    return cases;
  }

 private:
  double between(double low, double high) { return low + (high - low) * static_cast<double>(random_()) / 0x1p32; }
  int whole(int low, int high) { return low + static_cast<int>(between(0, high - low + 1)); }
  bool chance(double share) { return between(0, 1) < share; }
  double spread(double low, double high) { return low * std::pow(high / low, between(0, 1)); }
  template <class List>
  const auto& one_of(const List& list) {
    return list[random_() % list.size()];
  }

  // Methods tend to change beside a power of two.
  int size(int low, int high) {
    const double drawn = spread(low, high + 1);
    const double near_power = std::exp2(std::round(std::log2(drawn))) + whole(-1, 1);
    return std::clamp(static_cast<int>(chance(0.3) ? near_power : drawn), low, high);
  }

  ImageSpec image() {
    constexpr std::array colors{ColorModel::gray, ColorModel::gray, ColorModel::gray_alpha,
                                ColorModel::rgb,  ColorModel::rgb,  ColorModel::rgba};
    constexpr std::array types{SampleType::u8, SampleType::u8, SampleType::u16, SampleType::i16, SampleType::f32};
    const Format format{one_of(colors), one_of(types), chance(0.1) ? Layout::planar : Layout::interleaved};
    const auto side = [&, odd = chance(0.5)](int usual) { return odd ? (usual - whole(0, usual / 64)) | 1 : usual; };
    return {side(options_.width), side(options_.height), format};
  }

  void add_integer(const StageInfo& stage, const ParameterInfo& parameter, Drawn& call) {
    const int low = static_cast<int>(std::max(parameter.minimum, 0.0));
    const int high = static_cast<int>(std::min(parameter.maximum, 1.0 * options_.width));
    if (stage.kind == StageKind::reduce) return call.add_size(size(std::max(low, 2), high), 1);
    // A stencil's whole numbers are repeats.
    const bool few = stage.kind == StageKind::stencil;
    call.add(std::to_string(few ? whole(low, low + 2) : chance(0.7) ? whole(low, high) : size(std::max(low, 1), high)));
  }

  double number(const StageInfo& stage, const ParameterInfo& parameter) {
    if (parameter.maximum <= 100) return between(parameter.minimum, parameter.maximum);
    if (stage.kind == StageKind::geometry) return parameter.minimum < 0 ? between(-180, 180) : spread(1.0 / 128, 2);
    return stage.kind == StageKind::stencil ? spread(0.4, 48) : spread(0.3, 3);
  }

  void add_window(int largest, const char* open, const char* separator, const char* close, Drawn& call) {
    const bool oblong = chance(0.25);
    call.add(oblong ? open : "");
    call.add_size(size(3, largest) | 1, 2);
    if (oblong) call.add(fmt::format("{}{}{}", separator, size(1, largest) | 1, close));
  }

  std::string expression(int depth) {
    if (depth == 0) {
      return chance(0.2) ? fmt::format("v[{}, {}]", whole(-2, 2), whole(-2, 2))
                         : one_of(std::vector<std::string>{"v", "v", "other", "c0", "x", "0.3", "40%"});
    }
    const std::string form =
        one_of(std::vector<std::string>{"({} + {})", "({} - {})", "{} * {}", "{} / (1 + {})", "max({}, {})",
                                        "if(v > {}, {}, 0)", "hypot({}, {})", "pow(abs({}), {})"});
    const std::string first = expression(depth - 1);
    return fmt::format(fmt::runtime(form), first, expression(whole(0, depth - 1)));
  }

  void add_value(const StageInfo& stage, const ParameterInfo& parameter, Drawn& call) {
    switch (parameter.kind) {
      case ParameterKind::integer: return add_integer(stage, parameter, call);
      case ParameterKind::number:
      case ParameterKind::numbers: return call.add(fmt::format("{:.3g}", number(stage, parameter)));
      case ParameterKind::word: return call.add(one_of(parameter.words));
      case ParameterKind::window: return add_window(chance(0.9) ? 255 : 1023, "[", ", ", "]", call);
      case ParameterKind::matrix:
        call.add("random(");
        add_window(49, "", "x", "", call);
        return call.add(")");
      case ParameterKind::expression: return call.add(expression(whole(0, 4)));
      case ParameterKind::image: return call.add("other");
      case ParameterKind::operand:
        if (chance(0.5)) return call.add("other");
        [[fallthrough]];
      case ParameterKind::level:
      case ParameterKind::levels: return call.add(fmt::format("{}%", whole(1, 99)));
    }
  }

  // The arguments of a call in one of the stage's examples.
  std::vector<Value> example_of(const StageInfo& stage) {
    for (const Step& step : steps_of(Pipeline(one_of(stage.examples)))) {
      if (step.stage == &stage) return step.after.result()->arguments;
    }
    return std::vector<Value>(stage.parameters.size());
  }

  Drawn call_of(const StageInfo& stage) {
    const std::vector<Value> example = example_of(stage);
    Drawn call{stage.name};
    const char* separator = "(";
    for (std::size_t i = 0; i < stage.parameters.size(); ++i) {
      const ParameterInfo& parameter = stage.parameters[i];
      const bool copied = parameter.kind == ParameterKind::matrix && stage.kind != StageKind::stencil;
      // The first with a default is the one that matters most, such as a size.
      const bool usual = parameter.required || (parameter.default_value.is_set() ? i == 0 : example[i].is_set());
      if (!usual && (copied || !chance(parameter.kind == ParameterKind::word ? 0.6 : 0.2))) continue;
      call.add(fmt::format("{}{}=", std::exchange(separator, ", "), parameter.name));
      if (copied) {
        call.add(to_string(example[i]));
      } else {
        add_value(stage, parameter, call);
      }
    }
    if (*separator != '(') call.add(")");
    return call;
  }

  [[nodiscard]] static std::optional<Case> useful_case(const ImageSpec& input, const std::string& text) {
    try {
      Case each(input, text);
      const double pixels = 1.0 * input.width * input.height;
      const bool useful = each.multiply_adds <= most_multiply_adds_a_pixel * pixels && each.bytes >= pixels / 8 &&
                          1.0 * each.output.width * each.output.height <= most_growth * pixels;
      return useful && !each.refuses_noise ? std::optional(std::move(each)) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  bool try_stage(const StageInfo& stage, std::vector<Case>& cases) {
    const ImageSpec input = image();
    // An image as an argument can have a meaning that noise lacks, as a map of positions does.
    const auto needs_image = [](const ParameterInfo& each) {
      return each.required && each.kind == ParameterKind::image;
    };
    const Drawn call =
        std::ranges::any_of(stage.parameters, needs_image) ? Drawn{one_of(stage.examples)} : call_of(stage);
    const std::optional<Case> alone = useful_case(input, call.text());
    if (!alone) return false;
    cases.push_back(*alone);
    if (const std::optional<Case> larger = useful_case(input, call.text(1)); larger && larger->follows(*alone))
      cases.push_back(*larger);
    if (chance(0.2)) {
      std::string chain = alone->text;
      for (int more = whole(1, 3); more > 0; --more) chain += " | " + call_of(*one_of(stages_)).text();
      if (std::optional<Case> whole_chain = useful_case(input, chain)) cases.push_back(std::move(*whole_chain));
    }
    return true;
  }

  const DrawOptions& options_;
  std::mt19937 random_;
  std::vector<const StageInfo*> stages_;
};

}  // namespace

std::vector<Case> draw_cases(const DrawOptions& options) { return Drawer(options).draw(); }

}  // namespace pixlane::bench::map
