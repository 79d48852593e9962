// Pipelines: immutable graphs of stages, built from text or from functions.
#pragma once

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

/// A graph of stages with one result. Copies share the graph, and any thread may use them.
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

  /// Checks the pipeline against its inputs, and returns the result's size and format.
  [[nodiscard]] ImageSpec output_spec(const ImageSpec& input, std::span<const NamedSpec> with = {}) const;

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

/// The value of a stage's parameter: a number, a percentage, a word, a list or an image.
class Value {
 public:
  enum class Kind : std::uint8_t { unset, number, percent, word, list, image };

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
  [[nodiscard]] const std::string& word() const { return word_; }
  [[nodiscard]] const std::vector<Value>& items() const { return items_; }
  [[nodiscard]] const std::shared_ptr<const core::Call>& image() const { return image_; }

 private:
  Kind kind_ = Kind::unset;
  double number_ = 0;
  std::string word_;
  std::vector<Value> items_;
  std::shared_ptr<const core::Call> image_;
};

/// As pipeline text spells it; empty if it is unset.
std::string to_string(const Value& value);

/// One argument of `stage`. An empty name makes it positional, and an unset value leaves the default.
struct Argument {
  std::string name;
  Value value;
};

/// Any stage by name, for programs that choose stages at run time. Throws `PipelineError`.
Pipeline stage(std::string_view name, const std::vector<Argument>& arguments = {});

}  // namespace PIXLANE_PUBLIC pixlane
