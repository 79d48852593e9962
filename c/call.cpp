// The arguments of one run through the C API.
#include "c/call.hpp"

#include "c/handles.hpp"
#include "c/views.hpp"
#include "support/words.hpp"

namespace pixlane::c {
namespace {

void add_to(std::vector<NamedViews>& all, std::string_view name, const Images& images) {
  const auto found =
      std::ranges::find_if(all, [&](const NamedViews& each) { return core::same_name(each.name(), name); });
  if (found == all.end()) {
    all.emplace_back(name, images);
  } else {
    found->add(images);
  }
}

}  // namespace

void NamedViews::add(const Images& more) {
  const auto append = [&](const Images& images) {
    // A count that is wrong by far fails here, at once.
    if (images.size() > list_.size()) list_.reserve(list_.size() + images.size());
    for (std::size_t i = 0; i < images.size(); ++i) list_.push_back(images[i]);
  };
  if (list_.empty()) append(first_);
  append(more);
}

void read_values(const pixlane_run_options& given, RunOptions& options) {
  for (std::size_t i = 0; i < given.value_count; ++i) {
    const pixlane_value value = read_struct_at(given.values, i, "values");
    const std::string name = required(value.name, "values[].name");
    const double* numbers = required(value.numbers, "values[].numbers");
    if (value.rows > 0 && value.columns == 0) throw Error("a value has `rows`, but no `columns`");
    if (value.images == 0 && value.columns == 0) {
      options.values.push_back({name, *numbers});
      continue;
    }
    std::vector<std::size_t> shape{std::max<std::size_t>(value.images, 1)};
    if (value.rows > 0) shape.push_back(value.rows);
    if (value.columns > 0) shape.push_back(value.columns);
    std::size_t count = 1;
    for (const std::size_t length : shape) {
      if (length > std::vector<double>().max_size() / count) throw Error("a value has more numbers than any memory");
      count *= length;
    }
    Each each(name, std::vector<double>(numbers, numbers + count), std::move(shape));
    if (value.images == 0) {
      options.values.push_back({name, each.value(0)});
    } else {
      options.each.push_back(std::move(each));
    }
  }
}

Call::Call(const pixlane_view* inputs, std::size_t input_count, const pixlane_view* outputs, std::size_t output_count,
           const pixlane_run_options* options)
    : given_(read_options(options)) {
  for (std::size_t i = 0; i < input_count; ++i) {
    const pixlane_view view = read_struct_at(inputs, i, "inputs");
    if (view.source == nullptr || !or_empty(view.name).empty()) {
      add_to(inputs_, or_empty(view.name), images_of(view));
    } else if (view.data != nullptr || view.planes[0].data != nullptr || view.count > 1) {
      throw ImageError("a view with a source can have neither pixels nor a count");
    } else {
      sources_.push_back(opened(view.source, "source").source.get());
    }
  }
  for (std::size_t i = 0; i < output_count; ++i) {
    const pixlane_view view = read_struct_at(outputs, i, "outputs");
    add_to(outputs_, or_empty(view.name), images_of(view));
  }
  for (const NamedViews& input : inputs_) {
    const Images images = input.images();
    if (input.name().empty()) {
      images_ = images;
    } else if (images.size() == 1) {
      options_.with.push_back({input.name(), images[0]});
    } else {
      options_.each.emplace_back(std::string(input.name()), images);
    }
  }
  if (images_.size() == 0 && sources_.empty()) throw Error("there is no main input, which is a view without a name");
  if (images_.size() > 0 && !sources_.empty()) throw ImageError("the main inputs must be all sources, or all pixels");

  read_values(given_, options_);
  if (given_.stream != nullptr) options_.stream = static_cast<CUstream_st*>(given_.stream);
  options_.shrink_on_load = given_.shrink_on_load != 0;
  if (given_.timings != nullptr) {
    size_of_struct(given_.timings, "timings");
    options_.timings = &timings_;
  }
}

void Call::report_timings() const {
  if (given_.timings == nullptr) return;
  write_struct(given_.timings,
               {.size = 0,
                .backend = interned(to_string(timings_.backend)),
                .decode_ms = timings_.decode_ms,
                .upload_ms = timings_.upload_ms,
                .compute_ms = timings_.compute_ms,
                .download_ms = timings_.download_ms,
                .total_ms = timings_.total_ms},
               "timings");
}

}  // namespace pixlane::c
