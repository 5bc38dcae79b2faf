#include <numeric>

#include "core/error.hpp"
#include "formats/npz.hpp"
#include "methods/generation/generator.hpp"
#include "methods/generation/images/outline.hpp"
#include "support/generation.hpp"
#include "support/models.hpp"
#include "support/subjects.hpp"
#include "training/trainer.hpp"

namespace deepassay::generation {
namespace {

/// The project in a folder, with these settings.
struct Opened {
  Opened(const Scratch& folder, Json file, const Json& section) : store(folder / "store") {
    file["generation"].merge_patch(section);
    project = load_project(folder.write("deepassay.yaml", file.dump()));
    settings = read_settings(project.section("generation"), project.subject, folder.path());
    measured = std::make_unique<MeasuredSet>(DomainContext{project, settings, store, 2});
  }

  MappedModel mapped() {
    const Subject& subject = project.subject;
    return {*measured,
            load_model(subject, make_trainer(subject, store, {})->weights(studied_job(subject)))};
  }

  Store store;
  Project project;
  GenerationSettings settings;
  std::unique_ptr<MeasuredSet> measured;
};

double sum_of(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

TEST(Domains, OutlinesStayWithinTheirGuardsOnEitherBackground) {
  for (const bool dark_on_light : {false, true}) {
    const Scratch folder;
    const Opened opened(folder, write_rings(folder, dark_on_light),
                        {{"features", {"Lum", "moves"}}});
    const MeasuredSet& measured = *opened.measured;
    ASSERT_EQ(measured.type->name, "outlines");
    EXPECT_THAT(measured.grid.scales[0].high, testing::AllOf(testing::Gt(60), testing::Lt(120)));
    const Genome& seed = *measured.genomes[0];
    const Location origin{measured.domain->sample(seed)};
    GenomePtr genome = measured.genomes[0];
    Random random{Stream(1)};
    for (int step = 0; step < 3000; ++step) {
      if (GenomePtr child = measured.domain->mutate(*genome, seed, 1, random))
        genome = std::move(child);
      EXPECT_LE(distance({measured.domain->sample(*genome)}, origin), (255 * 5 * 16.0 / 28) + 0.01);
    }
    EXPECT_GT(genome->change_used, 0.5);
  }
}

namespace {

/// Whether paint that is poured on this pixel of a 16 x 16 image reaches its border.
bool leaks(std::vector<float>& pixels, int x, int y) {
  if (std::min(x, y) < 0 || std::max(x, y) > 15) return true;
  if (std::exchange(pixels[(16 * y) + x], 255) >= 80) return false;
  return leaks(pixels, x + 1, y) || leaks(pixels, x - 1, y) || leaks(pixels, x, y + 1) ||
         leaks(pixels, x, y - 1);
}

}  // namespace

TEST(Domains, OnlyThePapersGuardsLetALoopClose) {
  const Scratch folder;
  const Json file = write_rings(folder);
  for (const std::string guards : {"paper", "strict"}) {
    const Opened opened(folder, file, {{"class", 1}, {"guards", guards}});
    const MeasuredSet& measured = *opened.measured;
    const auto is_open = [&](const GenomePtr& genome) {
      std::vector<float> pixels = measured.domain->sample(*genome);
      return leaks(pixels, 8, 8);
    };
    Random random{Stream(1)};
    std::size_t closed = 0;
    for (const GenomePtr& seed : measured.genomes) {
      for (int step = 0; step < 200 && is_open(seed); ++step) {
        const GenomePtr child = measured.domain->mutate(*seed, *seed, 1, random);
        if (child != nullptr && !is_open(child)) ++closed;
      }
    }
    EXPECT_EQ(closed > 0, guards == "paper");
  }
}

TEST(Domains, TheSecondClassifierKeepsRealLabelsAndRefusesAnEmptyImage) {
  const Scratch folder;
  Json file = write_rings(folder);
  folder.write("empty.npz", to_npz({{"x", Array({2, 16, 16}, std::vector<std::uint8_t>(512))},
                                    {"y", Array({2}, std::vector<std::uint8_t>{0, 1})}}));
  file["data"]["empty"] = "empty.npz";
  // Some of the 120 rings have so narrow a gap that they lie between the classes.
  for (const auto& [set, least, most] : {std::tuple{"test", 0, 24}, std::tuple{"empty", 2, 2}}) {
    const Opened opened(folder, file, {{"set", set}, {"domain", "outlines"}});
    const ReferenceClassifier reference(*opened.measured);
    const auto is_rejected = [&](const GenomePtr& genome) { return reference.rejects(*genome); };
    EXPECT_THAT(std::ranges::count_if(opened.measured->genomes, is_rejected),
                testing::AllOf(testing::Ge(least), testing::Le(most)))
        << set;
  }
}

TEST(Domains, ImagesOfFewLevelsKeepThemAndAreMeasuredAsTheyAreSaved) {
  for (const int white : {1, 16}) {
    const Scratch folder;
    const Json file = write_rings(folder);
    std::map<std::string, Array> arrays = read_arrays(folder / "test.npz");
    std::vector<float> levels = arrays.at("x").to_floats();
    for (float& level : levels) level = std::round(level * static_cast<float>(white) / 255);
    arrays["x"] = Array(arrays.at("x").shape(), levels);
    folder.write("test.npz", to_npz(arrays));
    const Opened opened(folder, file, Json::object());
    const MeasuredSet& measured = *opened.measured;
    ASSERT_EQ(measured.type->name, "outlines");
    Bitmap saved{16, 16};
    for (const float level : measured.domain->sample(*measured.genomes[1])) {
      EXPECT_EQ(level, std::clamp(std::round(level), 0.0F, static_cast<float>(white)));
      saved.pixels.push_back(static_cast<std::uint8_t>(level));
    }
    EXPECT_EQ(measured.measures[1][0], orientation(saved));
  }
}

TEST(Explanations, AddUpToTheChangeInProbability) {
  for (const bool is_text : {false, true}) {
    const Scratch folder;
    Opened opened(folder, is_text ? write_reviews(folder) : write_rings(folder), {{"class", 1}});
    const MappedModel mapped = opened.mapped();
    const Genome& seed = *mapped.seeds.at(0).genome;
    const engine::Batch sample = mapped.measured.batch(std::array{&seed});
    const engine::Batch blank{
        preprocess_samples(mapped.measured.context.input(), mapped.domain().blank())};
    const auto probability = [&](const engine::Batch& batch) {
      return std::exp(
          mapped.evaluator.log_probabilities(mapped.evaluator.model().answer(batch), 0)[1]);
    };
    engine::GradientPath path{blank[0],
                              is_text ? opened.project.subject.graph.layers[0].name : "",
                              {},
                              std::vector(400, 0.0025F)};
    for (int i = 0; i < 400; ++i) path.places.push_back((static_cast<float>(i) + 0.5F) / 400);
    const std::vector<float> attributions =
        mapped.evaluator.model().integrated_gradients(sample, 1, path);
    EXPECT_NEAR(sum_of(attributions), probability(sample) - probability(blank), 1e-3);
    if (is_text) continue;
    std::vector<float> clipped = attributions;
    for (float& value : clipped) value = std::max(value, 0.0F);
    EXPECT_THAT(SearchTools(mapped, DistanceSpace::explanation).locate(seed).numbers,
                testing::Pointwise(testing::FloatNear(1e-4F), clipped));
  }
}

TEST(Searches, EachFindsFailuresInEverySpaceWithinItsEvaluations) {
  const Scratch folder;
  const Json file = write_tinted_images(folder);
  for (const char* space : {"input", "latent", "explanation"}) {
    Opened opened(folder, file,
                  {{"class", 1},
                   {"cells", 3},
                   {"guards", "paper"},
                   {"space", space},
                   {"evaluations", 403},
                   {"archive", 9},
                   {"population", 20},
                   {"search", {"steered", "nsga2", "ga", "map-elites", "map-elites-cs"}}});
    const MappedModel mapped = opened.mapped();
    const Generator generator(mapped, MapCell{1, 1});
    for (const SearchRun& run : generator.targets[0].runs) {
      SCOPED_TRACE(run.plan.search + " " + space);
      EXPECT_EQ(run.explored.total().inputs + run.explored.outside.inputs, 403U);
      EXPECT_THAT(run.archive.members().size(), testing::AllOf(testing::Gt(0U), testing::Le(9U)));
    }
  }
}

TEST(Searches, StrictGuardsDropRingsWhoseGapWasClosed) {
  const Scratch folder;
  const Json file = write_rings(folder);
  for (const std::string guards : {"paper", "strict"}) {
    Opened opened(folder, file,
                  {{"class", 1}, {"cells", 2}, {"guards", guards}, {"evaluations", 3000}});
    const MappedModel mapped = opened.mapped();
    const Generator generator(mapped, MapCell{0, 0});
    const ReferenceClassifier reference(mapped.measured);
    const auto is_rejected = [&](const Candidate& failure) {
      return reference.rejects(*failure.genome);
    };
    EXPECT_EQ(std::ranges::any_of(generator.failures(), is_rejected), guards == "paper");
  }
}

TEST(Searches, AnInterruptKeepsTheArchiveAndSkipsTheRivals) {
  const Scratch folder;
  Opened opened(folder, write_rings(folder),
                {{"class", 1},
                 {"cells", 2},
                 {"guards", "paper"},
                 {"space", "input"},
                 {"evaluations", 30'000},
                 {"search", {"steered", "ga"}}});
  opened.measured->context.workers = 1;
  const MappedModel mapped = opened.mapped();
  // The interrupt comes after a fixed amount of work, however fast the machine is.
  int measurements = 0;
  Feature& feature = opened.measured->features[0];
  feature.measure = [&, measure = feature.measure](const Genome& genome) {
    if (++measurements == 20'000) throw Interrupted();
    return measure(genome);
  };
  const Generator generator(mapped, MapCell{0, 0});
  EXPECT_TRUE(generator.was_interrupted());
  EXPECT_EQ(generator.targets[0].runs.size(), 1U);
  EXPECT_FALSE(generator.failures().empty());
}

TEST(Columns, FollowTheirRowsThroughDroppingAndSplitting) {
  const Scratch folder;
  std::string table = "a;b;unused;kind;y\n";
  for (int row = 0; row < 60; ++row)
    table += fmt::format("{};{};{};k{};{},5\n", row, row % 7 == 0 ? "" : "1",
                         row == 4 ? "NA" : std::to_string(2 * row), 8 + (row % 3), row);
  folder.write("all.csv", table);
  Json file = blob_project(regression_changes());
  file["data"] = Json::parse(
      R"({"train": {"path": "all.csv", "label": "y", "columns": ["a", "b"], "missing": "drop"}, "test": {"split": 0.9}})");
  const Opened opened(folder, file, {{"features", {"unused", "kind"}}});
  const MeasuredSet& measured = *opened.measured;
  EXPECT_THAT(measured.features[1].levels, ElementsAre("k8", "k9", "k10"));
  for (const std::size_t row : measured.rows) {
    const double first = stored_samples(measured.context.input(), {&row, 1})[0];
    EXPECT_THAT(measured.measures[row],
                ElementsAre(testing::NanSensitiveDoubleEq(first == 4 ? std::nan("") : 2 * first),
                            std::fmod(first, 3)));
  }
  EXPECT_THAT(input_error([&] { measured.require_domain(); }),
              HasSubstr("only of images and texts"));
}

TEST(GenerationSettings, MistakesAreNamed) {
  const Scratch folder;
  const Json file = write_rings(folder);
  for (const auto& [section, message] : std::map<std::string, std::string>{
           {R"({"budget": "5 days"})", "such as 90s"},
           {R"({"budget": 0})", "above 0"},
           {R"({"features": ["luminosty", "moves"]})", "'luminosity'"},
           {R"({"features": ["lum", "Bitmaps"]})", "two different"},
           {R"({"features": ["x[256]"]})", "x[0] to x[255]"},
           {R"({"bounds": {"moves": [3, 1]}, "features": "moves"})", "below the second"},
           {R"({"bounds": {"move": [1, 3]}})", "'moves'"},
           {R"({"target": [1]})", "one cell index for each"},
           {R"({"target": [0, 25]})", "outside the map"},
           {R"({"class": 1, "features": "label", "target": 0})", "keeps its seed's"},
           {R"({"domain": "text"})", "'text' column"},
           {R"({"search": "random"})", "steered"}}) {
    const Json changes = Json::parse(section);
    EXPECT_THAT(input_error([&] { Opened(folder, file, changes).measured->given_target(); }),
                HasSubstr(message));
  }
}

}  // namespace deepassay::generation
