// Pipelines: immutable graphs of stages, built from text or from functions.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/format.hpp"

namespace PIXLANE_PUBLIC pixlane {

namespace core {
struct Call;
}

/// The size and format of a further input.
struct NamedSpec {
  std::string name;
  ImageSpec spec;

  friend bool operator==(const NamedSpec&, const NamedSpec&) = default;
};

class Value;
struct Argument;

/// A value for each of a pipeline's variables, by name: `{{"gain", 1.2}, {"offset", {3, 0, -3}}}`.
using Values = std::vector<Argument>;

/// A 3x3 matrix, row after row. It acts on the column (x, y, 1), where pixel (x, y) covers [x, x + 1) x [y, y + 1).
using Transform = std::array<double, 9>;

/// A graph of stages with one result, or several that have names. Copies share the graph, and any thread may use them.
class Pipeline {
 public:
  /// The main input, unchanged.
  Pipeline();
  /// Parses pipeline text, as `parse` does.
  Pipeline(const char* text) : Pipeline(parse(text)) {}         // NOLINT(google-explicit-constructor)
  Pipeline(const std::string& text) : Pipeline(parse(text)) {}  // NOLINT(google-explicit-constructor)

  /// Throws `PipelineError`. Further inputs need listing in `inputs` only if they hide a stage of release 0.1,
  /// or if the result does not depend on the main input.
  static Pipeline parse(std::string_view text, std::span<const std::string> inputs = {});

  /// Text that parses to the same pipeline.
  [[nodiscard]] std::string text() const;
  /// The names of the further inputs that it reads.
  [[nodiscard]] std::vector<std::string> inputs() const;
  /// A bare name that heads a chain, and is that of a stage added after 0.1, means the further input of that name if
  /// one is supplied, and else the stage. Running settles that; this does so beforehand, for these inputs.
  [[nodiscard]] Pipeline bound_to(std::span<const std::string> inputs) const;

  /// The names of its variables, without their `$`.
  [[nodiscard]] std::vector<std::string> variables() const;
  /// The same pipeline with these values written in. Throws `PipelineError` unless each variable has one that suits it.
  [[nodiscard]] Pipeline with_values(const Values& values) const;
  /// The same with another argument for the last stage. It puts a variable where that stage's options take only
  /// numbers.
  [[nodiscard]] Pipeline with_argument(std::string_view name, const Value& value) const;
  /// The same with `when=` on the last stage: where `condition` is 0, the image passes that stage unchanged.
  [[nodiscard]] Pipeline when(const Value& condition) const;

  /// The names that `output` lists; empty for a pipeline with one result.
  [[nodiscard]] std::vector<std::string> results() const;
  /// The pipeline that gives only one of those, or only some.
  [[nodiscard]] Pipeline only(std::string_view result) const;
  [[nodiscard]] Pipeline keeping(std::span<const std::string> results) const;

  /// Checks the pipeline against its inputs, and returns the result's size and format. Here and in the next two,
  /// variables need `with_values` first, and several results need `only`.
  [[nodiscard]] ImageSpec output_spec(const ImageSpec& input, std::span<const NamedSpec> with = {}) const;

  /// From positions in the input that the result's chain starts from, to positions in the result. Throws
  /// `PipelineError` with the name of a stage that has no such matrix.
  [[nodiscard]] Transform transform(const ImageSpec& input, std::span<const NamedSpec> with = {}) const;
  /// The layout that the last `layout` stage of the result's chain chooses, if there is one. A format of one channel
  /// has none, but an array of it has.
  [[nodiscard]] std::optional<Layout> chosen_layout(const ImageSpec& input, std::span<const NamedSpec> with = {}) const;

  /// Whether `gray` or `color` reads the input of this name, with nothing but geometry between them.
  [[nodiscard]] bool converts_colors_of(std::string_view input) const;

  /// Continues this chain with `next`'s. As in text, images that are arguments of `next` keep their own sources.
  [[nodiscard]] Pipeline operator|(const Pipeline& next) const;
  /// Feeds this result to `next` as its main input, wherever `next` reads it. `next` is bound to its own `inputs()`.
  [[nodiscard]] Pipeline then(const Pipeline& next) const;

  friend bool operator==(const Pipeline& a, const Pipeline& b);

  /// The library's own access to the graph.
  explicit Pipeline(std::shared_ptr<const core::Call> result) : result_(std::move(result)) {}
  [[nodiscard]] const std::shared_ptr<const core::Call>& result() const { return result_; }

 private:
  std::shared_ptr<const core::Call> result_;
};

/// The main input, or a further input by name.
Pipeline input(std::string_view name = "input");

/// A share of full scale: `Percent{50}` is `50%` in text.
struct Percent {
  double value = 0;
};

/// The value of a stage's parameter: a number, a percentage, a word, a list, an image or a variable.
class Value {
 public:
  enum class Kind : std::uint8_t { unset, number, percent, word, list, image, variable };

  // NOLINTBEGIN(google-explicit-constructor): arguments read as they do in text.
  Value() = default;
  template <class T>
    requires std::is_arithmetic_v<T>
  Value(T number) : kind_(Kind::number), number_(static_cast<double>(number)) {}
  Value(Percent share) : kind_(Kind::percent), number_(share.value) {}
  Value(const char* word) : Value(std::string_view(word)) {}
  Value(std::string_view word) : kind_(Kind::word), word_(word) {}
  Value(const std::string& word) : Value(std::string_view(word)) {}
  Value(std::initializer_list<Value> items) : kind_(Kind::list), items_(items) {}
  template <std::convertible_to<Value> T>
  Value(const std::vector<T>& items) : kind_(Kind::list), items_(items.begin(), items.end()) {}
  Value(const Pipeline& image) : kind_(Kind::image), image_(image.result()) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_set() const { return kind_ != Kind::unset; }
  [[nodiscard]] double number() const { return number_; }
  /// Of a variable, its name.
  [[nodiscard]] const std::string& word() const { return word_; }
  [[nodiscard]] const std::vector<Value>& items() const { return items_; }
  [[nodiscard]] const std::shared_ptr<const core::Call>& image() const { return image_; }

 private:
  friend Value variable(std::string_view name);

  Kind kind_ = Kind::unset;
  double number_ = 0;
  std::string word_;
  std::vector<Value> items_;
  std::shared_ptr<const core::Call> image_;
};

/// `$name` in text. It stands for a number or a list of numbers, which each run supplies.
Value variable(std::string_view name);

/// As pipeline text spells it; empty if it is unset.
std::string to_string(const Value& value);

/// The value of a variable, or one argument of `stage`. There an empty name makes it positional, and an unset value
/// leaves the default.
struct Argument {
  std::string name;
  Value value;
};

/// Any stage by name, for programs that choose stages at run time. Throws `PipelineError`.
Pipeline stage(std::string_view name, const std::vector<Argument>& arguments = {});

struct NamedPipeline {
  std::string name;
  Pipeline pipeline;
};

/// A pipeline with several results, which `Engine::run_into` and `Engine::results` run. Stages that they share, by
/// being built on copies of one `Pipeline`, are computed once.
Pipeline output(const std::vector<NamedPipeline>& results);

}  // namespace PIXLANE_PUBLIC pixlane
