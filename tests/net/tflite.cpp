// What the TFLite reader offers a program, beyond run_model: ports, custom lowerings and its overloads.
#include "lanewise/io/tflite.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>

namespace lw = lanewise;

namespace {

using Offset = flatbuffers::Offset<void>;
using Numbers = std::vector<std::int32_t>;

// One custom operator, "Scale", from "x" of shape [?, ?] to "y". Fields go by their ids in the schema.
std::vector<std::byte> scale_model(const std::vector<std::uint8_t>& options) {
  flatbuffers::FlatBufferBuilder file;
  const auto field = [](int id) { return static_cast<flatbuffers::voffset_t>(4 + 2 * id); };
  const auto table = [&](const std::vector<std::pair<int, Offset>>& children, int id = 0, std::uint32_t number = 0) {
    const flatbuffers::uoffset_t start = file.StartTable();
    for (const auto& child : children) file.AddOffset(field(child.first), child.second);
    file.AddElement<std::uint32_t>(field(id), number, 0);
    return Offset(file.EndTable(start));
  };
  const auto numbers = [&](const Numbers& values) { return file.CreateVector(values).Union(); };
  const auto list = [&](const std::vector<Offset>& tables) { return file.CreateVector(tables).Union(); };
  const auto text = [&](const char* letters) { return file.CreateString(letters).Union(); };
  const auto tensor = [&](const char* name) {
    return table({{0, numbers({1, 2})}, {3, text(name)}, {7, numbers({-1, -1})}});
  };
  const Offset call = table({{1, numbers({0})}, {2, numbers({1})}, {5, file.CreateVector(options).Union()}});
  const Offset graph =
      table({{0, list({tensor("x"), tensor("y")})}, {1, numbers({0})}, {2, numbers({1})}, {3, list({call})}});
  const Offset signature =
      table({{0, list({table({{0, text("features")}})})}, {1, list({table({{0, text("scaled")}}, 1, 1)})}});
  constexpr std::uint32_t custom = 32, version = 3;
  const Offset code = table({{1, text("Scale")}}, 3, custom);
  file.Finish(table({{1, list({code})}, {2, list({graph})}, {7, list({signature})}}, 0, version), "TFL3");
  const std::span<const std::byte> bytes = std::as_bytes(std::span(file.GetBufferPointer(), file.GetSize()));
  return {bytes.begin(), bytes.end()};
}

std::vector<std::uint8_t> scale_options() {
  flexbuffers::Builder map;
  map.Map([&] {
    map.Float("factor", 2.5F);
    map.Bool("exact", true);
    map.String("mode", "plain");
    map.TypedVector("axes", [&] { map.Int(1), map.Int(-2); });
    map.Vector("mixed", [&] { map.Int(1), map.Float(0.5F); });
  });
  map.Finish();
  return map.GetBuffer();
}

lw::Values scale(lw::Builder& builder, const lw::ModelNode& node) {
  const lw::Value factor = lw::scalar(builder, node.real("factor", 1));
  return {builder.add<lw::ElementwiseSpec>({node.inputs[0], factor}, {.kind = lw::ElementwiseKind::multiply})};
}

bool mentions(const std::string& message, const char* words) { return message.find(words) != std::string::npos; }

}  // namespace

TEST_CASE("tflite: a model lists its ports, and builds for a chosen shape with a custom lowering") {
  const lw::Model model = lw::open_tflite(scale_model(scale_options())).value();
  CHECK(model.inputs()[0].shape_text() == "[?, ?]");
  CHECK(model.inputs()[0].alias == "features");
  CHECK(model.outputs()[0].alias == "scaled");
  CHECK(mentions(model.build().message(), "axis 1 is open"));
  for (const char* name : {"Scale", "custom Scale"}) {
    const lw::CompiledNetwork network =
        lw::compile(model.build({.shapes = {{"features", {1, 3}}}, .lowerings = {{name, scale}}}).value()).value();
    const std::vector<float> x{1, -2, 4};
    std::vector<float> y(3);
    lw::Runner(network).run({x}, {y});
    CHECK(y == std::vector<float>{2.5F, -5, 10});
  }
}

TEST_CASE("tflite: a model keeps the owner of borrowed bytes, unless it had to copy them to align them") {
  const std::vector<std::byte> bytes = scale_model(scale_options());
  for (const std::size_t offset : {0U, 4U}) {
    const auto owner = std::make_shared<std::vector<std::byte>>(offset + bytes.size());
    const std::span<std::byte> lent = std::span(*owner).subspan(offset);
    std::ranges::copy(bytes, lent.begin());
    lw::Model model = lw::open_tflite(lw::ModelBytes::borrow(lent, owner)).value();
    CHECK((owner.use_count() > 1) == (offset == 0));
    const bool built = std::move(model).build({.lowerings = {{"Scale", scale}}, .stored_shapes = true}).ok();
    CHECK(built);
    CHECK(owner.use_count() == 1);
  }
}

// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
TEST_CASE("tflite: a model that has been moved from raises an error") {
  lw::Model model = lw::open_tflite(scale_model(scale_options())).value();
  const lw::Model taken = std::move(model);
  CHECK(taken.inputs().size() == 1);
  CHECK_THROWS_AS(model.inputs(), lw::InvalidArgument);
  CHECK_THROWS_AS(model.build(), lw::InvalidArgument);
}
// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

TEST_CASE("tflite: custom options are attributes only if they are a sound map") {
  lw::ModelNode seen;
  const auto read = [&](const std::vector<std::uint8_t>& options) {
    const lw::Lowering spy = [&](lw::Builder& builder, const lw::ModelNode& node) {
      CHECK(node.custom_options.size() == options.size());
      return scale(builder, seen = node);
    };
    return lw::read_tflite(scale_model(options), {.lowerings = {{"Scale", spy}}, .stored_shapes = true}).ok();
  };
  REQUIRE(read(scale_options()));
  REQUIRE(seen.attributes.size() == 5);
  CHECK(seen.integer("exact") == 1);
  CHECK(*seen.attribute<std::string>("mode") == "plain");
  CHECK(*seen.attribute<lw::Integers>("axes") == lw::Integers{1, -2});
  CHECK(*seen.attribute<std::vector<float>>("mixed") == std::vector<float>{1, 0.5F});

  std::vector<std::uint8_t> cut = scale_options();
  cut.erase(cut.begin(), cut.begin() + 30);
  REQUIRE(read(cut));
  CHECK(seen.attributes.empty());
}

TEST_CASE("tflite: a second argument in braces is the limits or the options, by its fields") {
  const std::vector<std::byte> bytes = scale_model(scale_options());
  CHECK(mentions(lw::read_tflite(bytes).message(), "does not support: custom Scale"));
  CHECK(mentions(lw::read_tflite(bytes, {}).message(), "does not support: custom Scale"));
  CHECK(mentions(lw::read_tflite(bytes, {.memory = 1}).message(), "the memory limit is 1"));
  CHECK(mentions(lw::read_tflite(bytes, {1}).message(), "the limit is 1 of each"));
  CHECK(mentions(lw::read_tflite(bytes, {}, {}).message(), "axis 1 is open"));
  CHECK(lw::read_tflite(bytes, {.outputs = {"x"}, .stored_shapes = true}).ok());
}
