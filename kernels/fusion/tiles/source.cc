// Writes a group's steps around kernels/device/fusion/tiles.cuh.

#include "kernels/fusion/source.h"

#include <algorithm>

#include "kernels/fusion/tiles/tiles.h"

namespace nvgpu::fusion {
namespace {

// What a thread should have on its way from memory, and the most that its registers can spare.
constexpr int kBytesToLoadAhead = 64, kMostBytesAhead = 160, kMostTurnsAhead = 4;

std::string name_of(Way way) {
  return way == Way::kPacked ? "Way::kPacked" : way == Way::kSame ? "Way::kSame" : "Way::kStrided";
}

std::string name_of(Step::Kind reduction) {
  return reduction == Step::Kind::kSum ? "sum" : reduction == Step::Kind::kMean ? "mean" : "peak";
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
        describe("const float r", at, " = tile.", name_of(step.kind),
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

// How many turns before its use an operand's load starts.
int turns_ahead(const TileLayout& layout, const TileForm& form) {
  int bytes = 0;
  for (size_t i = 0; i < layout.operands.size(); ++i) {
    if (form.is_fixed[i] || form.operands[i] == Way::kSame) continue;
    bytes += form.packs * form.width * size_of(layout.operands[i].dtype);
  }
  if (bytes == 0 || bytes > kMostBytesAhead || form.packs * form.width > kMaxLanes) return 0;
  return std::clamp(kBytesToLoadAhead / bytes, 1, kMostTurnsAhead);
}

}  // namespace

jit::Source tile_source(const Job& job, const TileLayout& layout, const TileForm& form) {
  const int ahead = turns_ahead(layout, form), slots = std::max(ahead, 1);
  std::string before, operands, loads, after;
  for (size_t i = 0; i < layout.operands.size(); ++i) {
    const std::string load = describe("tile.load<", jit::type_name(layout.operands[i].dtype), ", ",
                                      name_of(form.operands[i]), ">(", i, ", row)");
    if (form.is_fixed[i] || ahead == 0) {
      (form.is_fixed[i] ? before : operands) +=
          describe("const auto x", i, " = ", load, ".elements();\n");
      continue;
    }
    before += describe("decltype(", load, ") loading", i, "[", slots, "];\n");
    operands += describe("const auto x", i, " = loading", i, "[slot].elements();\n");
    loads += describe("  loading", i, "[slot] = ", load, ";\n");
  }
  for (size_t i = 0; i < layout.totals.size(); ++i) {
    before += describe("OwnTile::Share<float> t", i, " = {};\n");
    after += describe("tile.store_total(", i, ", t", i, ");\n");
  }
  const std::string tile = describe("Tile<", form.packs, ", ", form.width, ", ", form.axes, ">");
  return {describe(includes("tiles"), "struct Steps {\n", alias("OwnTile", tile),
                   "__device__ static void run(const OwnTile& tile, const float* numbers) {\n",
                   "const auto row = tile.row(0);\n", before, "tile.take_turns<", slots,
                   ">([&](int slot, const OwnTile::Row& row) {\n", loads,
                   "}, [&](int slot, const OwnTile::Row& row, auto load_ahead) {\n", operands,
                   "load_ahead();\n", arithmetic(job, layout, form), "});\n", after, "}\n};\n"),
          "tiles_kernel<Steps>"};
}

}  // namespace nvgpu::fusion
