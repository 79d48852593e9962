// What a call costs through the C API, beside the same from C++, on an image so small that the call is all there is.
#include <fmt/core.h>

#include <memory>

#include "bench/harness.hpp"
#include "pixlane/pixlane.h"

namespace pixlane::bench {
namespace {

constexpr ImageSpec tiny{8, 8, gray8};

void require_ok(pixlane_status status) {
  if (status != PIXLANE_OK) throw Error(pixlane_message());
}

struct Operands {
  Image input{tiny};
  Image output{tiny};
  double level = 9;

  Operands() { std::ranges::fill(input.bytes(), std::byte{1}); }
};

pixlane_view c_view_of(const Image& image) {
  pixlane_view view{};
  view.size = sizeof view;
  view.width = image.width();
  view.height = image.height();
  view.format = "gray8";
  view.data = image.view().address(0, 0);
  return view;
}

std::function<void()> from_c(const char* text, bool planned, bool has_value) {
  const auto operands = std::make_shared<Operands>();
  const pixlane_view input = c_view_of(operands->input);
  const pixlane_view output = c_view_of(operands->output);
  const pixlane_engine_options on_cpu{sizeof on_cpu, "cpu", 0, 0, 0, 0, nullptr, nullptr};
  pixlane_engine* engine = nullptr;
  pixlane_pipeline* pipeline = nullptr;
  pixlane_plan* plan = nullptr;
  require_ok(pixlane_engine_create(&on_cpu, &engine));
  require_ok(pixlane_pipeline_create(text, &pipeline));
  require_ok(pixlane_plan_create(engine, pipeline, &input, 1, &plan));
  return [=, owned_engine = std::shared_ptr<pixlane_engine>(engine, pixlane_engine_destroy),
          owned_pipeline = std::shared_ptr<pixlane_pipeline>(pipeline, pixlane_pipeline_destroy),
          owned_plan = std::shared_ptr<pixlane_plan>(plan, pixlane_plan_destroy)] {
    const pixlane_value level{sizeof level, "level", &operands->level, 0, 0, 0};
    const pixlane_run_options options{sizeof options, &level, has_value ? 1U : 0U, nullptr, nullptr, 0, 0};
    require_ok(planned ? pixlane_plan_run(plan, &input, 1, &output, 1, &options, nullptr)
                       : pixlane_run(engine, pipeline, &input, 1, &output, 1, &options, nullptr));
  };
}

std::function<void()> from_cpp(const char* text, bool planned, bool has_value) {
  const auto operands = std::make_shared<Operands>();
  const Engine engine({.backend = Backend::cpu});
  const Pipeline pipeline = text;
  RunOptions options;
  if (has_value) options.values = {{"level", operands->level}};
  return [=, plan = engine.prepare(pipeline, tiny)]() mutable {
    planned ? plan.run(operands->input, operands->output, options)
            : engine.run(pipeline, operands->input, operands->output, options);
  };
}

Trial each_call_of(const std::function<void()>& call) {
  constexpr int calls = 1000;
  return [trial = on_host([call] {
            for (int i = 0; i < calls; ++i) call();
          })] { return trial() / calls; };
}

void add_c_calls() {
  for (const bool planned : {true, false}) {
    for (const bool has_value : {false, true}) {
      const char* text = has_value ? "threshold($level)" : "invert";
      const std::string name = fmt::format("c/{}/{}", planned ? "plan" : "engine", has_value ? "variable" : "plain");
      add(name + "/from-c", [=] { return each_call_of(from_c(text, planned, has_value)); });
      add(name + "/from-cpp", [=] { return each_call_of(from_cpp(text, planned, has_value)); });
      add(name + "/more-from-c", [=]() -> Trial {
        return [c = each_call_of(from_c(text, planned, has_value)),
                cpp = each_call_of(from_cpp(text, planned, has_value))] { return std::max(c() - cpp(), 1e-9); };
      });
      add({.name = name + "/more-from-c", .at_most = 1});
    }
  }
}

const Registration c_calls(add_c_calls);

}  // namespace
}  // namespace pixlane::bench
