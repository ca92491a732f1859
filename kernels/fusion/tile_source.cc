// Writes a group's steps around kernels/device/fusion/tiles.cuh.

#include <algorithm>

#include "kernels/fusion/source.h"
#include "kernels/fusion/tiles.h"

namespace nvgpu::fusion {
namespace {

std::string name_of(Way way) {
  return way == Way::kPacked ? "Way::kPacked" : way == Way::kSame ? "Way::kSame" : "Way::kStrided";
}

std::string value_at(const Step& step, int at, int ordinal) {
  if (step.reduces()) return describe("r", at);
  if (step.kind == Step::Kind::kNumber) return describe("numbers[", ordinal, "]");
  return describe("x", ordinal, "(pack, lane)");
}

// What one turn does with its row, once the operands are at hand.
std::string arithmetic(const Job& job, const TileLayout& layout, const TileForm& form) {
  std::string text, in_lane, afterwards;
  std::vector<int> targets, totals;
  for (const Store& total : layout.totals) totals.push_back(total.step);
  for (int at = 0; at < static_cast<int>(job.group.steps.size()); ++at) {
    const Step& step = job.group.steps[at];
    if (!step.reduces() || std::count(totals.begin(), totals.end(), at)) continue;
    text +=
        describe("const float r", at, " = tile.", step.kind == Step::Kind::kSum ? "sum" : "mean",
                 "([&](int pack, int lane) {\n", statements(job.group, step.arguments, value_at),
                 "  return v", step.arguments[0], ";\n});\n");
  }
  for (size_t i = 0; i < layout.results.size(); ++i) {
    const auto& [step, target] = layout.results[i];
    targets.push_back(step);
    text += describe("OwnTile::Share<", jit::type_name(target.dtype), "> y", i, ";\n");
    in_lane += describe("  y", i, ".set(pack, lane, v", step, ");\n");
    afterwards += describe("tile.store<", name_of(form.results[i]), ">(", i, ", row, y", i, ");\n");
  }
  for (size_t i = 0; i < totals.size(); ++i) {
    targets.push_back(job.group.steps[totals[i]].arguments[0]);
    in_lane +=
        describe("  t", i, ".packs[pack][lane] += row.is_real ? v", targets.back(), " : 0;\n");
  }
  return describe(text, "tile.for_each([&](int pack, int lane) {\n",
                  statements(job.group, targets, value_at), in_lane, "});\n", afterwards);
}

}  // namespace

jit::Source tile_source(const Job& job, const TileLayout& layout, const TileForm& form) {
  // A turn starts the next one's loads, unless that would take too many registers.
  const bool looks_ahead = form.packs * form.width <= kMaxLanes;
  std::string before, at_top, ahead, after;
  for (size_t i = 0; i < layout.operands.size(); ++i) {
    const std::string load = describe("tile.load<", jit::type_name(layout.operands[i].dtype), ", ",
                                      name_of(form.operands[i]), ">(", i, ", next)");
    if (form.is_fixed[i] || !looks_ahead) {
      (form.is_fixed[i] ? before : at_top) +=
          describe("const auto x", i, " = ", load, ".elements();\n");
      continue;
    }
    before += describe("auto loading", i, " = ", load, ";\n");
    at_top += describe("const auto x", i, " = loading", i, ".elements();\n");
    ahead += describe("  loading", i, " = ", load, ";\n");
  }
  for (size_t i = 0; i < layout.totals.size(); ++i) {
    before += describe("OwnTile::Share<float> t", i, " = {};\n");
    after += describe("tile.store_total(", i, ", t", i, ");\n");
  }
  return {describe(includes("tiles"), "struct Steps {\n",
                   alias("OwnTile",
                         describe("Tile<", form.packs, ", ", form.width, ", ", form.axes, ">")),
                   "__device__ static void run(const OwnTile& tile, const float* numbers) {\n",
                   "auto next = tile.row(0);\n", before,
                   "#pragma unroll 1\nfor (int turn = 1; turn <= tile.turns(); ++turn) {\n",
                   "const auto row = next;\n", at_top,
                   "if (turn < tile.turns()) {\n  next = tile.row(turn);\n", ahead, "}\n",
                   arithmetic(job, layout, form), "}\n", after, "}\n};\n"),
          "tiles_kernel<Steps>"};
}

}  // namespace nvgpu::fusion
