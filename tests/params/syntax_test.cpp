#include "params/files.h"

namespace voxwarp::params {
namespace {

std::string error_in(const std::string& bytes, const std::string& name = "p.txt") {
  return error_of([&] { read_bytes_as(name, bytes); });
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

void expect_same_as_clean(const ParameterFile& file) {
  EXPECT_EQ(file.stage.levels[0].descent.iterations, 100);
  EXPECT_TRUE(file.stage.levels[0].descent.new_samples);
  EXPECT_EQ(file.result.warp.pixel_type, PixelType::uint8);
  EXPECT_THAT(file.warnings, IsEmpty());
}

TEST(TextSyntax, TakesFilesAsPeopleSaveThem) {
  const std::string clean = text_of({{"MaximumNumberOfIterations", "100"},
                                     {"NewSamplesEveryIteration", "\"true\""},
                                     {"ResultImagePixelType", "\"unsigned char\""}},
                                    required_keys());
  const std::string curly_end = replaced(clean, "\")", "\u201D)");
  for (const std::string& bytes :
       {clean, "\xEF\xBB\xBF" + clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"),
        replaced(clean, "\n", " "), curly_end, replaced(curly_end, "\"", "\u201C"),
        replaced(replaced(clean, " \"", "\u00A0\""), " 1", "\u00A0 1"),
        replaced(replaced(clean, "(", "\t( "), ")", " ) // (\"x"), "// M\xFCller\n" + clean,
        replaced(clean, "true", "True"), replaced(clean, "100", "1e2"), replaced(clean, "100", "+100.000000"),
        replaced(clean, "100", "\"\" \"100\""), clean + clean}) {
    SCOPED_TRACE(bytes);
    expect_same_as_clean(read_bytes_as("A & (1).TXT", bytes));
  }
}

TEST(TextSyntax, CountsLinesWithAnyEnding) {
  EXPECT_THAT(error_in("\r\n\r\n\n\r# note"),
              AllOf(HasSubstr("p.txt:5: "), HasSubstr("outside parentheses")));
}

TEST(TextSyntax, NamesWhatIsMalformed) {
  EXPECT_THAT(error_in("(Scales 1\n2)"), HasSubstr("p.txt:1: Scales lacks its \")\""));
  EXPECT_THAT(error_in("(Metric \"A)"), HasSubstr("Metric has a quote that is not closed"));
  EXPECT_THAT(error_in("(Metric)"), HasSubstr("Metric has no value"));
  EXPECT_THAT(error_in("(A.B 1)"), HasSubstr("\"A.B\" is not a key"));
  EXPECT_THAT(error_in("(A 1)\n(A 2)"), HasSubstr("p.txt:2: A has another value on line 1"));
  EXPECT_THAT(error_in(std::string("(\0A\0", 4)), HasSubstr("save it as UTF-8"));
  EXPECT_THAT(error_in("\xFF\x1B"), HasSubstr(R"("\xFF\x1B")"));
}

TEST(TextSyntax, RefusesWhatIsNotAFiniteNumber) {
  for (const std::string value : {"1,5", "nan", "inf", "1e999", "0x10", "1mm", "+-1"}) {
    EXPECT_THAT(error_with({{"MaximumStepLength", value}}),
                HasSubstr("p.txt:1: MaximumStepLength \"" + value + "\" is not a finite number"));
  }
  EXPECT_THAT(error_with({{"NumberOfResolutions", "3.7"}}), HasSubstr("whole number"));
  EXPECT_THAT(error_with({{"ErodeMask", "yes"}}), HasSubstr("\"true\" or \"false\""));
}

TEST(TextSyntax, StatesItsLimits) {
  std::string many_keys;
  for (int i = 0; i <= 2000; ++i) many_keys += "(K" + std::to_string(i) + " 1)\n";
  EXPECT_THAT(error_in(many_keys), HasSubstr("past 2000 keys"));
  EXPECT_THAT(error_in("(A " + std::string(5000, 'x') + ")"), HasSubstr("over 4096 bytes"));
  EXPECT_THAT(error_in(std::string(17 << 20, ' ')), HasSubstr("larger than 16 MiB"));
}

TEST(TextSyntax, NamesAFileThatCannotBeRead) {
  const TemporaryFolder folder;
  EXPECT_THAT(error_of([&] { read_parameter_file(folder / "absent.txt", 3); }),
              HasSubstr("absent.txt: cannot"));
  EXPECT_THAT(error_of([&] { read_parameter_file(folder.path(), 3); }), HasSubstr("is a folder"));
}

TEST(TomlSyntax, MeansWhatTheTextFormDoes) {
  const ParameterFile file = read_bytes_as("p.TOML", R"(Transform = "AffineTransform"
Metric = ["AdvancedMeanSquares"]
Optimizer = "StandardGradientDescent"
ImageSampler = "Full"  # All of them.
MaximumNumberOfIterations = [100, 2e1]
NewSamplesEveryIteration = true
ResultImagePixelType = "unsigned char"
SP_a = 0.1
)");
  expect_same_as_clean(file);
  EXPECT_EQ(file.stage.levels[1].descent.iterations, 20);
  EXPECT_EQ(file.stage.levels[1].descent.gain_a, 0.1);
  EXPECT_THAT(file.keys.locate("SP_a"), ::testing::EndsWith("p.TOML:8"));
}

TEST(TomlSyntax, RefusesWhatIsNotFlat) {
  for (const char* text : {"\nA = [[1]]", "\n[A]", "\nA = 2020-01-01", "\nA.b = 1"}) {
    EXPECT_THAT(error_in(text, "p.toml"), HasSubstr("p.toml:2: A must be"));
  }
  EXPECT_THAT(error_in("\n(A 1)", "p.toml"), HasSubstr("p.toml:2: is not TOML"));
  EXPECT_THAT(error_in(replaced(std::string(100000, '1'), "1", "1.") + "1 = 1", "p.toml"),
              HasSubstr("nested"));
}

}  // namespace
}  // namespace voxwarp::params
