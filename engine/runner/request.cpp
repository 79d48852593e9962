// One call's images and values, matched to the inputs, variables and results of a pipeline.
#include "engine/runner/request.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/language/variables.hpp"
#include "support/printable.hpp"
#include "support/quantities.hpp"
#include "support/words.hpp"

namespace pixlane::engine {

void check_view(const ImageView& view, const ImageSpec& expected, std::string_view role) {
  if (view.empty()) throw ImageError(fmt::format("the {} is a null view; it should be {}", role, expected.name()));
  if (view.spec() != expected)
    throw ImageError(fmt::format("the {} is {}, but it should be {}", role, view.spec().name(), expected.name()));
}

void check_output(const ImageView& output, const ImageSpec& expected, std::string_view role) {
  check_view(output, expected, role);
  if (!output.writable()) throw ImageError(fmt::format("the {} is a read-only view", role));
}

std::string Request::naming(std::size_t index, const Error& error) const {
  return size == 1 && !values_differ ? error.what() : fmt::format("image {}: {}", index, error.what());
}

void Request::read_inputs(const std::optional<ImageSpec>& input, std::span<const NamedSpec> with,
                          std::span<const std::string> variables, const Inputs& main, const RunOptions& options) {
  size = main.images.size();
  encoded = main.encoded;
  shrinks_on_load = options.shrink_on_load && !encoded.empty();
  if (options.callers < 1) throw Error(fmt::format("callers is {}; give a number from 1", options.callers));
  outputs.clear();
  any_layout = sizes_tables = false;
  read_values(variables, options);
  inputs.assign(1, main.images.stacked());
  check_views(inputs[0], input.value_or(ImageSpec{}), {});
  for (const NamedSpec& further : with) {
    inputs.push_back(further_input(further, options));
    check_views(inputs.back(), further.spec, further.name);
  }
  for (const Each& given : options.each) {
    const auto is_named = [&](const NamedSpec& further) { return core::same_name(further.name, given.name()); };
    if (given.images() != nullptr && std::ranges::none_of(with, is_named))
      throw ImageError(fmt::format("the plan has no input named '{}'", core::printable(given.name())));
  }
}

void Request::read_values(std::span<const std::string> variables, const RunOptions& options) {
  values.assign(variables.size(), nullptr);
  each.assign(variables.size(), nullptr);
  values_differ = false;
  core::match_values(variables, options.values, values);
  for (const Each& given : options.each) {
    if (given.images() != nullptr) continue;
    const std::size_t position = core::position_of_variable(variables, given.name());
    if (values[position] != nullptr || each[position] != nullptr) core::refuse_second_value(variables[position]);
    if (given.size() != size) {
      throw PipelineError(fmt::format(
          "${} has {} for {}{}", variables[position], core::counted(static_cast<double>(given.size()), "value"),
          core::counted(static_cast<double>(size), "image"),
          given.size() < size ? fmt::format(", and so none for image {}", given.size()) : ""));
    }
    each[position] = &given;
    values_differ = true;
  }
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (values[i] == nullptr && each[i] == nullptr) core::refuse_missing_value(variables[i]);
  }
}

Images Request::further_input(const NamedSpec& wanted, const RunOptions& options) const {
  for (const Each& given : options.each) {
    if (given.images() == nullptr || !core::same_name(given.name(), wanted.name)) continue;
    if (given.size() != size)
      throw ImageError(fmt::format("there are {} images, but {} of the input '{}'", size, given.size(), wanted.name));
    return given.images()->stacked();
  }
  for (const NamedImage& given : options.with) {
    if (core::same_name(given.name, wanted.name)) return Images::stack(given.image, size, 0);
  }
  throw ImageError(fmt::format("the plan needs an input named '{}', of {}", wanted.name, wanted.spec.name()));
}

// The main input has no name.
void Request::check_views(const Images& images, const ImageSpec& expected, std::string_view name) const {
  const bool takes_any = expected == ImageSpec{};
  for (std::size_t i = 0; i < (images.is_stack() ? std::min<std::size_t>(size, 1) : size); ++i) {
    const ImageView view = images[i];
    if (!view.empty() && (takes_any || view.spec() == expected)) continue;
    about_image(i, [&] {
      const std::string role = name.empty() ? "input" : fmt::format("input '{}'", name);
      if (takes_any) throw ImageError(fmt::format("the {} is a null view", role));
      check_view(view, expected, role);
    });
  }
}

void Request::read_outputs(std::span<const std::string> results, std::span<const NamedImages> given,
                           const RunOptions& options) {
  any_layout = options.any_layout;
  const bool unnamed = given.size() == 1 && given[0].name.empty();
  if (results.empty() && !unnamed)
    throw ImageError("the pipeline has one result, which has no name; only output(...) gives results names");
  if (!results.empty() && unnamed)
    throw ImageError(
        fmt::format("the pipeline's results have names ({}); use `results` or `run_into`, or take one with `only`",
                    fmt::join(results, ", ")));
  if (unnamed) outputs.push_back(given[0].images.stacked());
  for (const std::string& result : results) {
    const auto found =
        std::ranges::find_if(given, [&](const NamedImages& one) { return core::same_name(one.name, result); });
    if (found == given.end()) throw ImageError(fmt::format("the result '{}' has no output", result));
    outputs.push_back(found->images.stacked());
  }
  if (given.size() > outputs.size())
    throw ImageError(fmt::format("there are {} outputs, but the pipeline's results are only {}", given.size(),
                                 fmt::join(results, ", ")));
  for (const Images& images : outputs) {
    if (images.size() != size) throw ImageError(fmt::format("there are {} inputs but {} outputs", size, images.size()));
  }
}

bool Request::is_stack() const {
  return !values_differ && encoded.empty() && std::ranges::all_of(inputs, &Images::is_stack) &&
         std::ranges::all_of(outputs, &Images::is_stack);
}

}  // namespace pixlane::engine
