// One point of the map.
#include "bench/map/case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <sstream>
#include <utility>

#include "api/language/lowering.hpp"
#include "engine/cost/work.hpp"

namespace pixlane::bench::map {
namespace {

std::string random_kernel(int width, int height) {
  std::minstd_rand random(width * height);
  std::string text = "[";
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x)
      text +=
          fmt::format("{}{:.6g}", x == 0 ? "[" : ",", static_cast<double>(1 + random() % 999) / 500 / width / height);
    text += y + 1 < height ? "]," : "]]";
  }
  return text;
}

std::string with_kernels(std::string text) {
  const std::string call = "random(";
  for (std::size_t at = text.find(call); at != std::string::npos; at = text.find(call)) {
    std::istringstream sides(text.substr(at + call.size()));
    int width = 0;
    sides >> width;
    int height = width;
    if (sides.peek() == 'x') sides.ignore() >> height;
    if (width < 1 || height < 1 || sides.peek() != ')') throw Error("expected random(N) or random(WxH)");
    text.replace(at, text.find(')', at) + 1 - at, random_kernel(width, height));
  }
  return text;
}

double multiply_adds_of(const core::Program& program, const core::Node& node) {
  ops::Meter meter{};
  program.price(node, meter);
  if (node.stencil() != nullptr) return meter.samples() * static_cast<double>(node.weight_bytes()) / sizeof(float);
  return meter.amounts[static_cast<int>(ops::Effort::resample_tap)] +
         meter.amounts[static_cast<int>(ops::Effort::bilateral_tap)];
}

std::string without_numbers(std::string text) {
  std::erase_if(text, [](char each) { return each == '.' || (each >= '0' && each <= '9'); });
  return text;
}

std::vector<std::string> choices_in(const std::string& list) {
  std::vector<std::string> choices;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    const std::size_t dots = item.find("..");
    if (dots == std::string::npos) {
      choices.push_back(item);
      continue;
    }
    for (int each = std::stoi(item); each <= std::stoi(item.substr(dots + 2)); each += 2)
      choices.push_back(std::to_string(each));
  }
  return choices;
}

void expand(const std::string& line, std::vector<std::string>& lines) {
  const std::size_t open = line.find('{');
  const std::size_t close = line.find('}', open);
  if (close == std::string::npos) return lines.push_back(line);
  for (const std::string& choice : choices_in(line.substr(open + 1, close - open - 1)))
    expand(line.substr(0, open) + choice + line.substr(close + 1), lines);
}

Case case_of(const std::string& line, int width, int height) {
  std::istringstream words(line);
  std::string format;
  words >> format >> std::ws;
  if (std::isdigit(words.peek()) != 0) (words >> width).ignore() >> height >> std::ws;
  std::string text;
  std::getline(words, text);
  return {{width, height, Format::parse(format)}, text};
}

}  // namespace

Case::Case(const ImageSpec& its_input, const std::string& its_text)
    : Case(its_input, its_text, Pipeline::parse(with_kernels(its_text))) {}

Case::Case(const ImageSpec& its_input, std::string its_text, Pipeline its_pipeline)
    : input(its_input), text(std::move(its_text)), pipeline(std::move(its_pipeline)) {
  for (const std::string& further : pipeline.inputs()) with.push_back({further, input});
  output = pipeline.output_spec(input, with);
  const core::Program program = core::lower(pipeline, input, with);
  const engine::Work work(core::make_schedule(program, false, [](auto /*nodes*/, auto /*kept*/) { return false; }));
  bytes = work.input_bytes + work.output_bytes;
  for (const core::Node& node : program.nodes) {
    multiply_adds += multiply_adds_of(program, node);
    refuses_noise = refuses_noise || node.as<ops::LabelCheck>() != nullptr;
    if (node.tile() != nullptr) side = std::max(side, node.tile()->size);
    if (const core::Stencil* stencil = node.stencil()) {
      side = std::max({side, stencil->window.width, stencil->window.height});
      ++passes;
    }
  }
}

std::string Case::name() const {
  constexpr std::size_t longest = 160;
  return fmt::format("{} {}x{} {}{}", input.format.name(), input.width, input.height, text.substr(0, longest),
                     text.size() > longest ? "..." : "");
}

bool Case::follows(const Case& smaller) const {
  return input == smaller.input && side > smaller.side && side <= smaller.side + 2 &&
         without_numbers(text) == without_numbers(smaller.text);
}

std::vector<Case> read_cases(std::istream& lines, int width, int height) {
  std::vector<std::string> expanded;
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find('#'));
    if (line.find_first_not_of(" \t\r") != std::string::npos) expand(line, expanded);
  }
  std::vector<Case> cases;
  for (const std::string& line : expanded) {
    try {
      cases.push_back(case_of(line, width, height));
    } catch (const Error& error) {
      const std::string_view message = error.what();
      fmt::print(stderr, "left out: {}: {}\n", line, message.substr(0, message.find('\n')));
    }
  }
  return cases;
}

}  // namespace pixlane::bench::map
