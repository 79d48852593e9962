// `pixlane stages` and `pixlane devices`: what this build and this machine offer.
#include <fmt/core.h>

#include "apps/cli/json.hpp"
#include "apps/cli/request.hpp"

namespace pixlane::cli {
namespace {

// An example with a whole table in it is for running, not for reading.
std::string shortened(const std::string& example) {
  constexpr std::size_t longest = 110;
  return example.size() <= longest ? example : example.substr(0, example.rfind(',', longest / 2)) + ", ...])";
}

Json json_of(const StageInfo& stage) {
  Json parameters = Json::array();
  for (const ParameterInfo& parameter : stage.parameters) {
    parameters.push_back(
        {{"name", parameter.name},
         {"kind", to_string(parameter.kind)},
         {"help", parameter.help},
         {"accepts", parameter.accepts()},
         {"default", parameter.default_value.is_set() ? Json(to_string(parameter.default_value)) : Json()},
         {"required", parameter.required},
         {"named_only", parameter.named_only}});
  }
  return {{"name", stage.name}, {"kind", to_string(stage.kind)}, {"signature", stage.signature()},
          {"help", stage.help}, {"parameters", parameters},      {"examples", stage.examples}};
}

void print_details(const StageInfo& stage) {
  fmt::print("{}\n\n{}\n", stage.signature(), stage.help);
  if (!stage.parameters.empty()) fmt::print("\nParameters:\n");
  for (const ParameterInfo& parameter : stage.parameters)
    fmt::print("  {:<11} {}\n  {:<11} takes {}\n", parameter.name, parameter.help, "", parameter.accepts());
  fmt::print("\nExamples:\n");
  for (const std::string& example : stage.examples) fmt::print("  {}\n", shortened(example));
}

void print_list(std::span<const StageInfo> list) {
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (i == 0 || list[i].kind != list[i - 1].kind)
      fmt::print("{}{} stages\n", i == 0 ? "" : "\n", to_string(list[i].kind));
    fmt::print("  {}\n      {}\n", list[i].signature(), list[i].help);
  }
}

// Markdown would take `a * b * c` for emphasis.
std::string as_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '*' || c == '<' ? std::string{'\\', c} : std::string{c};
  return escaped;
}

void print_index(std::span<const StageInfo> list) {
  fmt::print("| Kind | Stages |\n|---|---|\n");
  for (std::size_t i = 0; i < list.size(); ++i) {
    const bool first = i == 0 || list[i].kind != list[i - 1].kind;
    const bool last = i + 1 == list.size() || list[i].kind != list[i + 1].kind;
    fmt::print("{0}[{1}](#{1}){2}", first ? fmt::format("| {} | ", to_string(list[i].kind)) : "", list[i].name,
               last ? " |\n" : ", ");
  }
}

void print_entry(const StageInfo& stage) {
  fmt::print("### {}\n\n`{}`\n\n{}\n\n", stage.name, stage.signature(), as_markdown(stage.help));
  std::string items;
  for (const ParameterInfo& parameter : stage.parameters) {
    // The manual explains borders once, for all stages.
    if (parameter.name != "border" && parameter.name != "fill")
      items += fmt::format("- `{}`: {}.\n", parameter.name, as_markdown(parameter.help));
  }
  fmt::print("{}Example: `{}`\n", items.empty() ? "" : items + "\n", shortened(stage.examples.at(0)));
}

void print_markdown(std::span<const StageInfo> list) {
  print_index(list);
  for (const StageInfo& stage : list) {
    fmt::print("\n");
    print_entry(stage);
  }
}

}  // namespace

int stages(const Arguments& arguments) {
  const bool one = !arguments.stage.empty();
  const std::span<const StageInfo> list =
      one ? std::span(as_usage([&] { return &find_stage(arguments.stage); }), 1) : pixlane::stages();
  if (arguments.json) {
    Json all = Json::array();
    for (const StageInfo& stage : list) all.push_back(json_of(stage));
    fmt::print("{}\n", (one ? all[0] : all).dump(2));
  } else if (arguments.markdown) {
    print_markdown(list);
  } else if (one) {
    print_details(list[0]);
  } else {
    print_list(list);
  }
  return 0;
}

int devices(const Arguments& arguments) {
  const Devices found = pixlane::devices();
  if (arguments.json) {
    const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    Json gpus = Json::array();
    for (const Gpu& gpu : found.gpus) {
      gpus.push_back({{"index", gpu.index},
                      {"name", gpu.name},
                      {"compute_capability", gpu.compute_capability},
                      {"multiprocessors", gpu.multiprocessors},
                      {"memory_bytes", gpu.memory_bytes},
                      {"problem", or_null(gpu.problem)}});
    }
    const Json json = {
        {"cpu", {{"name", found.cpu_name}, {"threads", found.threads}, {"simd_targets", found.simd_targets}}},
        {"cuda",
         {{"built", found.cuda_built},
          {"available", found.cuda_usable()},
          {"problem", or_null(found.cuda_problem)},
          {"nvrtc_problem", or_null(found.nvrtc_problem)},
          {"gpus", gpus}}}};
    fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
    return 0;
  }
  std::string targets;
  for (const std::string& target : found.simd_targets) targets += (targets.empty() ? "" : ", ") + target;
  fmt::print("cpu     {}, {} threads; SIMD targets: {}\n", found.cpu_name, found.threads, targets);
  for (const Gpu& gpu : found.gpus) {
    fmt::print("cuda {}  {}, compute capability {}.{}, {} multiprocessors, {} MiB{}\n", gpu.index, gpu.name,
               gpu.compute_capability / 10, gpu.compute_capability % 10, gpu.multiprocessors, gpu.memory_bytes >> 20,
               gpu.problem.empty() ? "" : "; unusable: " + gpu.problem);
  }
  if (found.gpus.empty()) fmt::print("cuda    unavailable: {}\n", found.cuda_problem);
  if (found.cuda_usable())
    fmt::print("nvrtc   {}\n", found.nvrtc_problem.empty()
                                   ? "available"
                                   : "unavailable, so only prebuilt kernels run: " + found.nvrtc_problem);
  fmt::print("auto    takes {}\n", found.cuda_usable() ? "whichever finishes first; see pixlane explain" : "the CPU");
  return 0;
}

}  // namespace pixlane::cli
