// The programs for a call's images.
#include "engine/runner/programs.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "api/language/variables.hpp"
#include "engine/first_failure.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::engine {
namespace {

// Each holds working memory for every thread.
constexpr std::size_t most_kept = 4;
// Of a batch's programs at once, by `planning_bytes`.
constexpr std::size_t most_fresh = 4096;
constexpr std::size_t most_fresh_bytes = std::size_t{256} << 20;
constexpr std::size_t most_idle_bytes = std::size_t{64} << 20;
// Fewer are lowered sooner than another thread wakes.
constexpr std::size_t programs_a_task = 8;

int table_width(const ImageView& output) { return output.spec().is_object_table() ? output.width() : 0; }

bool need_one_program(const Request& request, std::size_t a, std::size_t b) {
  const auto same_spec = [&](const Images& images) {
    return images.is_stack() || images[a].spec() == images[b].spec();
  };
  const auto same_format = [&](const Images& images) {
    return images.is_stack() || images[a].format() == images[b].format();
  };
  const auto same_table = [&](const Images& images) { return table_width(images[a]) == table_width(images[b]); };
  return std::ranges::all_of(request.inputs, same_spec) &&
         (!request.sizes_tables || std::ranges::all_of(request.outputs, same_table)) &&
         request.may_shrink(a) == request.may_shrink(b) &&
         (!request.any_layout || std::ranges::all_of(request.outputs, same_format));
}

}  // namespace

void Programs::Lowerer::look_at(const Request& request, std::size_t index) {
  specs.clear();
  for (const Images& images : request.inputs) specs.push_back(images[index].spec());
  layouts.clear();
  for (std::size_t i = 0; i < request.outputs.size() && request.any_layout; ++i)
    layouts.push_back(request.outputs[i][index].format().layout);
  table_widths.clear();
  for (std::size_t i = 0; i < request.outputs.size() && request.sizes_tables; ++i)
    table_widths.push_back(table_width(request.outputs[i][index]));
  may_shrink = request.may_shrink(index);
  values = request.values;
  own_values.resize(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (request.each[i] != nullptr) values[i] = &(own_values[i] = request.each[i]->value(index));
  }
}

std::shared_ptr<const core::Program> Programs::Lowerer::lower(const core::Notify* notify) {
  return std::make_shared<const core::Program>(builder.run({specs, values, layouts, may_shrink, table_widths}, notify));
}

Programs::Programs(const RunnerSetup& setup) : setup_(setup), has_notified_(setup.program != nullptr) {
  lowerers_.push_back({core::StageBuilder(setup.pipeline, core::input_names(setup.with))});
  if (setup.program)
    kept_.push_back(
        {core::specs_of(*setup.input, setup.with), {}, {}, {setup.program, *setup.context, Prepared::Life::lasting}});
}

// One notice serves all the images and values that follow.
std::shared_ptr<const core::Program> Programs::lower_here() {
  if (has_notified_) return lowerers_[0].lower();
  const core::Notify notify = [&](const std::string& notice) { setup_.context->notify(notice); };
  std::shared_ptr<const core::Program> program = lowerers_[0].lower(&notify);
  has_notified_ = true;
  return program;
}

Prepared& Programs::fixed() {
  if (!variables().empty()) core::refuse_missing_value(variables()[0]);
  Lowerer& lowerer = lowerers_[0];
  lowerer.specs.assign(1, setup_.input.value());
  for (const NamedSpec& further : setup_.with) lowerer.specs.push_back(further.spec);
  lowerer.layouts.clear();
  lowerer.table_widths.clear();
  lowerer.may_shrink = false;
  return keep();
}

// For what the first lowerer has looked at.
Prepared& Programs::keep() {
  const Lowerer& lowerer = lowerers_[0];
  const auto value_at = [](const Value* value) -> const Value& { return *value; };
  const auto has_width = [](int width, const core::Result& result) { return width == 0 || width == result.spec.width; };
  const auto found = std::ranges::find_if(kept_, [&](const Kept& kept) {
    return kept.specs == lowerer.specs && kept.layouts == lowerer.layouts && kept.may_shrink == lowerer.may_shrink &&
           (lowerer.table_widths.empty()
                ? kept.has_usual_tables
                : std::ranges::equal(lowerer.table_widths, kept.prepared.program()->outputs, has_width));
  });
  if (found == kept_.end()) {
    const Prepared::Life life = variables().empty() ? Prepared::Life::lasting : Prepared::Life::until_new_values;
    kept_.push_front({lowerer.specs,
                      lowerer.layouts,
                      std::vector<Value>(lowerer.values.size()),
                      {lower_here(), *setup_.context, life},
                      lowerer.may_shrink});
    if (kept_.size() > most_kept) kept_.pop_back();
  } else {
    kept_.splice(kept_.begin(), kept_, found);
    if (std::ranges::equal(found->values, lowerer.values, core::same_value, {}, value_at)) return found->prepared;
    found->prepared.replace(lower_here());
  }
  kept_.front().has_usual_tables = lowerer.table_widths.empty();
  std::ranges::transform(lowerer.values, kept_.front().values.begin(), value_at);
  return kept_.front().prepared;
}

void Programs::find_distinct(const Request& request, std::size_t first, std::size_t count) {
  distinct_.clear();
  kind_of_.clear();
  // Open addressing, by the main input's size. An entry is one more than a place in `distinct_`.
  hash_table_.assign(std::bit_ceil(2 * count), 0);
  for (std::size_t index = first; index < first + count; ++index) {
    const ImageSpec spec = request.inputs[0][index].spec();
    std::size_t at = request.values_differ ? index : (spec.width * 0x9E3779B1ULL + spec.height * 0x85EBCA77ULL) >> 16;
    const auto entry = [&]() -> std::size_t& { return hash_table_[at & (hash_table_.size() - 1)]; };
    while (entry() != 0 && !need_one_program(request, distinct_[entry() - 1], index)) ++at;
    if (entry() == 0) {
      distinct_.push_back(index);
      entry() = distinct_.size();
    }
    kind_of_.push_back(entry() - 1);
  }
}

std::span<Prepared* const> Programs::of(const Request& request, std::size_t first, std::size_t most) {
  find_distinct(request, first, std::min(most, most_fresh));
  found_.clear();
  if (distinct_.size() > (request.values_differ ? 1 : most_kept)) {
    lower_many(request, first);
    for (const std::size_t kind : kind_of_) found_.push_back(&*fresh_[kind]);
    return found_;
  }
  std::array<Prepared*, most_kept> kept{};
  for (std::size_t kind = 0; kind < distinct_.size(); ++kind) {
    lowerers_[0].look_at(request, distinct_[kind]);
    request.about_image(distinct_[kind], [&] { kept.at(kind) = &keep(); });
  }
  for (const std::size_t kind : kind_of_) found_.push_back(kept.at(kind));
  return found_;
}

void Programs::lower_many(const Request& request, std::size_t first) {
  Context& context = *setup_.context;
  if (fresh_.empty()) fresh_.resize(1);
  lowerers_[0].look_at(request, first);
  request.about_image(first, [&] { fresh_[0].emplace(lower_here(), context, Prepared::Life::one_call); });
  const std::size_t bytes = fresh_[0]->memory_held();
  if (const std::size_t most = std::max<std::size_t>(most_fresh_bytes / bytes, 1); distinct_.size() > most) {
    kind_of_.resize(distinct_[most] - first);
    distinct_.resize(most);
  }
  // The threads free the last batch's programs as they replace them.
  fresh_.resize(distinct_.size());
  fresh_bytes_ = bytes * fresh_.size();

  const std::size_t tasks = core::divide_up(distinct_.size(), programs_a_task);
  while (tasks > 1 && std::ssize(lowerers_) < context.workers().slots()) lowerers_.push_back(lowerers_[0]);
  FirstFailure failure;
  context.workers().run_at_home(tasks, [&](std::size_t task, int slot) {
    Lowerer& lowerer = lowerers_[slot];
    failure.attempt(task, [&] {
      for (std::size_t kind = std::max<std::size_t>(task * programs_a_task, 1);
           kind < std::min((task + 1) * programs_a_task, distinct_.size()); ++kind) {
        lowerer.look_at(request, distinct_[kind]);
        request.about_image(distinct_[kind],
                            [&] { fresh_[kind].emplace(lowerer.lower(), context, Prepared::Life::one_call); });
      }
    });
  });
  failure.rethrow();
}

std::string Programs::preface(const Request& request, std::size_t index) {
  lowerers_[0].look_at(request, index);
  return core::Assignment{variables(), lowerers_[0].values}.preface();
}

void Programs::trim() {
  if (fresh_bytes_ <= most_idle_bytes) return;
  fresh_.clear();
  fresh_bytes_ = 0;
}

std::size_t Programs::memory_held() const {
  std::size_t bytes = fresh_bytes_;
  for (const Kept& kept : kept_) bytes += kept.prepared.memory_held();
  return bytes;
}

}  // namespace pixlane::engine
