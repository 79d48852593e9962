// The stage `formula`: finds what each name means for these images, and turns each term into point operations.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "api/image/names.hpp"
#include "api/language/expression.hpp"
#include "api/stages/borders.hpp"
#include "api/stages/calculator.hpp"
#include "api/stages/channels.hpp"
#include "support/once.hpp"

namespace pixlane {
namespace core {
namespace {

using Kind = Expression::Kind;
using Term = Expression::Term;
using Named = Expression::Channel;

bool is_whole_image(const Term& term) { return term.kind == Kind::sample && term.channel == Named::computed; }

bool has_rgb(Format format) {
  using enum ColorModel;
  return format.color == rgb || format.color == rgba || format.color == bgr || format.color == bgra || format.rgb_first;
}

// Where an image stores a channel; -1 if it has none such.
int position_of(Named channel, const Planes& image) {
  const Format format = image.spec.format;
  if (channel == Named::alpha) return format.has_alpha() ? format.channels() - 1 : -1;
  if (const int position = static_cast<int>(channel) - static_cast<int>(Named::first); position >= 0)
    return position < format.channels() ? position : -1;
  const int color = static_cast<int>(channel) - static_cast<int>(Named::red);
  return !has_rgb(format) ? -1 : (is_blue_first(image) ? 2 - color : color);
}

class Lowering {
 public:
  Lowering(const Arguments& arguments, const Planes& input, StageBuilder& builder)
      : arguments_(arguments),
        expression_(arguments.expression()),
        input_(input),
        builder_(builder),
        sized_(largest_image()),
        calculate_(builder, sized_.ids[0]),
        planes_(expression_.terms.size()) {}

  Planes run() {
    const SampleType type = result_type(arguments_, input_);
    Planes output{{sized_.spec.width, sized_.spec.height, natural_format()}, {}};
    output.spec.format.type = type;
    if (expression_.is_list) relabel(output);
    const int computed = expression_.is_list ? output.spec.format.channels() : colors_of(output);
    for (int channel = 0, first = 0; channel < computed; ++channel) {
      const int last = expression_.results[expression_.is_list ? channel : 0];
      for (int index = first; index <= last; ++index)
        planes_[index] = compute(expression_.terms[index], output, channel);
      output.ids.push_back(calculate_.result(planes_[last], type));
      if (expression_.is_list) first = last + 1;
    }
    if (computed < output.spec.format.channels())
      output.ids.push_back(
          builder_.readable(rescale(builder_.spread(input_.ids.back(), extent_of(output)), type, builder_)));
    if (!expression_.is_list) relabel(output);
    builder_.tabulate_stage();
    builder_.note_own_scale();
    return output;
  }

 private:
  [[nodiscard]] const Planes& image_of(const Term& term) const {
    return term.operand < 0 ? input_ : builder_.image(arguments_.operand(term.operand));
  }

  // The input, unless that is one pixel. All others have its size, or one pixel.
  [[nodiscard]] const Planes& largest_image() const {
    const Planes* largest = &input_;
    for (const Term& term : expression_.terms) {
      if (term.kind != Kind::sample || extent_of(image_of(term)) == Size{1, 1}) continue;
      if (extent_of(*largest) == Size{1, 1}) largest = &image_of(term);
      if (const Size own = extent_of(image_of(term)); own != extent_of(*largest)) {
        expression_.fail(term, fmt::format("this image is {}x{}, and the result {}x{}; only one of 1x1 may differ",
                                           own.width, own.height, largest->spec.width, largest->spec.height));
      }
    }
    return *largest;
  }

  // The result's, before `color` has its say.
  [[nodiscard]] Format natural_format() const {
    using enum ColorModel;
    const Format own = input_.spec.format;
    if (expression_.is_list)
      return {std::array{gray, gray_alpha, rgb, rgba}.at(expression_.results.size() - 1), own.type, own.layout};
    if (std::ranges::none_of(expression_.terms, is_whole_image)) return {};
    const auto wider = std::ranges::find_if(
        expression_.terms, [&](const Term& term) { return is_whole_image(term) && colors_of(image_of(term)) > 1; });
    if (colors_of(input_) > 1 || wider == expression_.terms.end()) return own;
    // A gray input serves each colour of another image. It keeps its alpha, where that image's model can have any.
    Format format = image_of(*wider).spec.format;
    if (!has_rgb(format) || format.is_bands()) return format;
    format.color = is_blue_first(image_of(*wider)) ? (own.has_alpha() ? bgra : bgr) : (own.has_alpha() ? rgba : rgb);
    return format;
  }

  void relabel(Planes& output) const {
    if (!arguments_.has("color")) return;
    Format& format = output.spec.format;
    const int channels = format.channels();
    format = {.color = arguments_.choice<ColorModel>("color", color_model_names()),
              .type = format.type,
              .layout = format.layout};
    if (format.is_bands()) format.bands = static_cast<std::uint8_t>(std::max(channels, 2));
    if (format.channels() != channels) {
      arguments_.fail("color", fmt::format("it has {}{} channel(s), and the expression gives {}",
                                           format.is_bands() ? "at least " : "", format.channels(), channels));
    }
  }

  // Which of an image's channels a term reads, for one channel of the result.
  [[nodiscard]] int channel_of(const Term& term, const Planes& output, int channel) const {
    const Planes& image = image_of(term);
    const Format format = image.spec.format;
    if (!is_whole_image(term)) {
      if (const int position = position_of(term.channel, image); position >= 0) return position;
      std::vector<std::string> names;
      for (std::size_t i = 0; i < channel_names().size(); ++i) {
        if (position_of(static_cast<Named>(i + 1), image) >= 0) names.push_back(channel_names()[i]);
      }
      expression_.fail(term, fmt::format("an image of {} has no channel '{}'; it has {}", format.name(),
                                         channel_names()[static_cast<int>(term.channel) - 1], one_of(names)));
    }
    const bool is_alpha = channel == colors_of(output);
    if (is_alpha && format.has_alpha()) return format.channels() - 1;
    if (colors_of(image) == 1) return 0;
    // A file that cannot mark bands, such as NPY, has its last one taken for alpha.
    if (output.spec.format.is_bands() && format.channels() == output.spec.format.channels()) return channel;
    if (is_alpha || (format.rgb_first ? 3 : colors_of(image)) != colors_of(output)) {
      expression_.fail(term, fmt::format("an image of {} has nothing for channel {} of a result of {}; name a channel, "
                                         "as in v.c0",
                                         format.name(), channel, output.spec.format.name()));
    }
    return is_blue_first(image) != is_blue_first(output) && colors_of(output) == 3 ? 2 - channel : channel;
  }

  PlaneId sample(const Term& term, const Planes& output, int channel) {
    const Planes& image = image_of(term);
    const int position = channel_of(term, output, channel);
    if ((term.right == 0 && term.down == 0) || extent_of(image) != extent_of(output))
      return calculate_.samples(image.ids[position]);
    const Stencil edge = with_border({}, arguments_, image);
    return calculate_.samples(
        builder_.neighbours(image.ids[position], {term.right, term.down, edge.border}, edge.fills[position]));
  }

  PlaneId value_of(const Term& term) {
    const Value& value = arguments_.operand(term.operand);
    return once(variables_, term.operand, [&] {
      return calculate_.varying(value.kind() == Value::Kind::percent ? share(value.number()) : value.number());
    });
  }

  [[nodiscard]] double share(double percent) const { return percent * full_scale(input_.spec.format.type) / 100; }

  // The index or the length along one axis.
  PlaneId geometry(Kind kind) {
    const Size size = extent_of(sized_);
    return once(geometry_, kind, [&] {
      return kind == Kind::x || kind == Kind::y ? builder_.positions(size, kind == Kind::y)
                                                : calculate_.varying(kind == Kind::width ? size.width : size.height);
    });
  }

  // 1 where a term is not 0, else 0.
  PlaneId truth(int index) {
    const Kind kind = expression_.terms[index].kind;
    const bool is_truth = kind >= Kind::either && kind <= Kind::unequal;
    return is_truth ? planes_[index] : calculate_(ops::Unequal{}, {planes_[index], calculate_.number(0)});
  }

  PlaneId compute(const Term& term, const Planes& output, int channel) {
    std::vector<PlaneId> in;
    for (const int index : term.inputs) in.push_back(planes_[index]);
    const auto number = [&](double value) { return calculate_.number(static_cast<float>(value)); };
    const auto fold = [&](const PointOperation& operation) {
      for (std::size_t i = 1; i < in.size(); ++i) in[0] = calculate_(operation, {in[0], in[i]});
      return in[0];
    };
    switch (term.kind) {
      case Kind::number: return number(term.number);
      case Kind::percent: return number(share(term.number));
      case Kind::full: return number(share(100));
      case Kind::variable: return value_of(term);
      case Kind::sample: return sample(term, output, channel);
      case Kind::x:
      case Kind::y:
      case Kind::width:
      case Kind::height: return geometry(term.kind);
      case Kind::either: return calculate_(ops::Select{}, {in[0], number(1), truth(term.inputs[1])});
      case Kind::both: return calculate_(ops::Select{}, {in[0], truth(term.inputs[1]), number(0)});
      case Kind::negation: return calculate_(ops::Equal{}, {in[0], number(0)});
      case Kind::less: return calculate_(ops::Greater{}, {in[1], in[0]});
      case Kind::at_most: return calculate_(ops::AtLeast{}, {in[1], in[0]});
      case Kind::greater: return calculate_(ops::Greater{}, in);
      case Kind::at_least: return calculate_(ops::AtLeast{}, in);
      case Kind::equal: return calculate_(ops::Equal{}, in);
      case Kind::unequal: return calculate_(ops::Unequal{}, in);
      case Kind::sum: return calculate_(ops::Add{}, in);
      case Kind::difference: return calculate_(ops::Subtract{}, in);
      case Kind::product: return calculate_(ops::Product{}, in);
      case Kind::quotient: return calculate_(ops::Quotient{}, in);
      case Kind::negative: return calculate_(ops::Product{}, {in[0], number(-1)});
      case Kind::choice: return calculate_(ops::Select{}, in);
      case Kind::minimum: return fold(ops::Minimum{});
      case Kind::maximum: return fold(ops::Maximum{});
      case Kind::absolute: return calculate_(ops::AbsoluteDifference{}, {in[0], number(0)});
      case Kind::clamp: return calculate_(ops::Minimum{}, {calculate_(ops::Maximum{}, {in[0], in[1]}), in[2]});
      case Kind::floor: return calculate_(ops::Floor{}, in);
      case Kind::round: return calculate_(ops::Round{}, in);
      case Kind::modulo: return calculate_(ops::Modulo{}, in);
      case Kind::mix:
        return calculate_(ops::Add{},
                          {in[0], calculate_(ops::Product{}, {calculate_(ops::Subtract{}, {in[1], in[0]}), in[2]})});
      case Kind::square_root: return calculate_(ops::SquareRoot{}, in);
      case Kind::hypotenuse: return calculate_(ops::Hypotenuse{}, in);
      case Kind::power:
        // The square of a whole sample should be whole.
        if (builder_.constant_of(in[1]) == 2.0F) return calculate_(ops::Product{}, {in[0], in[0]});
        return calculate_(ops::RaisedTo{}, in);
      case Kind::exponential: return calculate_(ops::Exponential{}, in);
      case Kind::logarithm: return calculate_(ops::Logarithm{}, in);
      case Kind::sine: return calculate_(ops::Sine{}, in);
      case Kind::cosine: return calculate_(ops::Cosine{}, in);
      case Kind::angle: break;
    }
    return calculate_(ops::Angle{}, in);
  }

  const Arguments& arguments_;
  const Expression& expression_;
  const Planes& input_;
  StageBuilder& builder_;
  const Planes& sized_;
  Calculator calculate_;
  std::vector<PlaneId> planes_;  // Of each term, for the channel in hand.
  std::map<int, PlaneId> variables_;
  std::map<Kind, PlaneId> geometry_;
};

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  return Lowering(arguments, input, builder).run();
}

}  // namespace

Stage formula_stage() {
  using enum ColorModel;
  return {
      with_border_parameters(
          {.name = "formula",
           .help = "Your own arithmetic on samples, channels, other images, neighbours and positions, in f32.",
           .parameters = {{.name = "expression",
                           .kind = ParameterKind::expression,
                           .help = "what to compute; v is the input's sample",
                           .required = true},
                          type_parameter(),
                          {.name = "color",
                           .kind = ParameterKind::word,
                           .help = "what the result's channels are; by default a list gives gray, graya, rgb or rgba",
                           .named_only = true,
                           .words = names_of({gray, gray_alpha, rgb, rgba, bgr, bgra, ycbcr, hsv, bands},
                                             color_model_names())}},
           .examples = {"formula(if(v > 50%, full - v, v * 1.5))", "color(rgb) | formula((g - r) / (g + r), type=f32)",
                        "formula(v[1, 0] - v[-1, 2], type=i16, border=reflect101)",
                        "formula([c0[0, -3], x * full / width, mod(y, 7) * 10%], fill=20%)",
                        "local = box(5); level = measure(mean); formula(max(v - local, 0) * 50% / level)"}},
          Border::replicate),
      lower, GridEffect::none, check_border};
}

}  // namespace core

Pipeline formula(std::string_view expression, const FormulaOptions& options) {
  return core::bordered(
      "formula",
      {{"expression", expression},
       {"type", core::type_value(options.type)},
       {"color", options.color ? core::word_for(*options.color, core::color_model_names()) : Value()}},
      options);
}

}  // namespace pixlane
