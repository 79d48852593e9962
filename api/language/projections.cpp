// A pipeline with `project`, cut into what runs on each slice and what runs on the folded images.
#include "api/language/projections.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/language/copies.hpp"
#include "api/language/stage.hpp"
#include "pixlane/projection.hpp"

namespace pixlane {
namespace core {
namespace {

class Cutter {
 public:
  Cutter(Projections& cut, std::vector<std::string> taken) : cut_(cut), taken_(std::move(taken)) {}

  // `reader` is the call that reads it.
  CallPointer copy_of(const CallPointer& call, const Call& reader) {
    if (call->is_main_input()) {
      reader.place.fail(
          "this reads the input, which is a whole stack, beside the result of project; name that, as in "
          "flat = project(max), and read it in the input's place");
    }
    if (call->stage == nullptr) return call;
    if (const auto found = copies_.find(call.get()); found != copies_.end()) return found->second;
    if (call->stage->info.kind == StageKind::stack) return copies_[call.get()] = add_fold(*call);
    const auto copied = [&](const CallPointer& image) { return copy_of(image, *call); };
    return copies_[call.get()] = finish_call(with_images_replaced(*call, copied));
  }

 private:
  CallPointer add_fold(const Call& call) {
    const Arguments arguments(call);
    if (call.source->projects) arguments.fail("its input has been projected already; take a run for each");
    if (call.when.is_set()) arguments.fail("it makes one image of many, so it takes no when=");
    if (!cut_.folds.empty() && cut_.axis != arguments.word("axis"))
      arguments.fail("each project of a pipeline needs the same axis");
    cut_.axis = arguments.word("axis");
    std::string name = cut_.folds.empty() ? "input" : fmt::format("projected_{}", cut_.folds.size());
    while (std::ranges::count(taken_, name) != 0) name += '_';
    cut_.folds.push_back({&call, name});
    return make_input(name, call.place);
  }

  Projections& cut_;
  std::vector<std::string> taken_;
  Copies copies_;
};

}  // namespace

Projections::Projections(const Pipeline& pipeline) {
  after = Pipeline(Cutter(*this, pipeline.inputs()).copy_of(pipeline.result(), *pipeline.result()));
}

}  // namespace core

bool projects(const Pipeline& pipeline) { return pipeline.result()->projects; }

bool keeps_slices(const Pipeline& pipeline) {
  return std::ranges::any_of(core::in_order(*pipeline.result()), [](const core::Call* call) {
    return call->projects && call->stage->info.kind == StageKind::stack &&
           core::Arguments(*call).word("what") == "median";
  });
}

std::string projected_axis(const Pipeline& pipeline) {
  if (!projects(pipeline)) return {};
  const std::vector<const core::Call*> calls = core::in_order(*pipeline.result());
  return core::Arguments(**std::ranges::find_if(calls, &core::Call::projects)).word("axis");
}

}  // namespace pixlane
