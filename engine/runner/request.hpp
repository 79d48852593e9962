// One call's images and values, matched to the inputs, variables and results of a pipeline.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/encoded.hpp"
#include "pixlane/engine.hpp"
#include "pixlane/error.hpp"

namespace pixlane::engine {

/// The main inputs of a call.
struct Inputs {
  // NOLINTBEGIN(google-explicit-constructor): a call takes either as it is.
  Inputs(const Images& pixels) : images(pixels) {}
  Inputs(const EncodedInputs& files) : images(files.stand_ins), encoded(files.all) {}
  // NOLINTEND(google-explicit-constructor)

  Images images;
  std::span<const Encoded> encoded{};  ///< Empty unless the images only stand in for these.
};

/// The outputs of a pipeline whose one result has no name.
inline std::array<NamedImages, 1> unnamed_output(const Images& images) { return {{{{}, images}}}; }

/// It points into the call's options, and keeps its memory for the next call.
struct Request {
  /// These two check all that needs no program. An input without a spec, or with an empty one, may be of any kind.
  void read_inputs(const std::optional<ImageSpec>& input, std::span<const NamedSpec> with,
                   std::span<const std::string> variables, const Inputs& main, const RunOptions& options);
  /// `results` are the pipeline's names for them. The output of a lone result has no name.
  void read_outputs(std::span<const std::string> results, std::span<const NamedImages> given,
                    const RunOptions& options);

  /// Whether all images differ only in where they are, and by equal steps.
  [[nodiscard]] bool is_stack() const;
  [[nodiscard]] bool may_shrink(std::size_t index) const {
    return shrinks_on_load && encoded[index].info.coding != Coding::other;
  }

  /// Calls `work`, and adds the image's index to the message of a mistake.
  template <class Work>
  void about_image(std::size_t index, const Work& work) const {
    try {
      work();
    } catch (const PipelineError& error) {
      throw PipelineError(naming(index, error));
    } catch (const ImageError& error) {
      throw ImageError(naming(index, error));
    }
  }

  std::size_t size = 0;
  std::vector<Images> inputs;        ///< The main ones, then the further ones in the order of `with`. Each has `size`.
  std::vector<Images> outputs;       ///< In the order of the results; empty if there are none yet.
  std::vector<const Value*> values;  ///< For each variable; null if `each` has it.
  std::vector<const Each*> each;
  std::span<const Encoded> encoded;
  bool values_differ = false;
  bool shrinks_on_load = false;
  bool any_layout = false;
  /// Whether any output is a whole table of objects, whose width then says how large that is.
  bool sizes_tables = false;

 private:
  void read_values(std::span<const std::string> variables, const RunOptions& options);
  [[nodiscard]] Images further_input(const NamedSpec& wanted, const RunOptions& options) const;
  void check_views(const Images& images, const ImageSpec& expected, std::string_view name) const;
  [[nodiscard]] std::string naming(std::size_t index, const Error& error) const;
};

/// Throws `ImageError` unless the view is there, and is as expected.
void check_view(const ImageView& view, const ImageSpec& expected, std::string_view role);
/// The same, for a view that must be writable too.
void check_output(const ImageView& output, const ImageSpec& expected, std::string_view role);

}  // namespace pixlane::engine
