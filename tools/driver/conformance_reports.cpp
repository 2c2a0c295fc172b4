#include <quantiler/ir/formats/json/document.h>
#include <quantiler/tools/driver/conformance.h>

#include <algorithm>
#include <array>

namespace quantiler::driver {
namespace {

/// A backend may print any bytes, and neither format takes them all. Text that is not UTF-8 keeps only its ASCII.
std::string legible(std::string text) {
  const bool is_unicode = json::quote(text) && text.find("\xEF\xBF\xBE") == std::string::npos &&
                          text.find("\xEF\xBF\xBF") == std::string::npos;
  for (char& character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < ' ' || (byte >= 0x80 && !is_unicode)) character = '?';
  }
  return text;
}

std::string json_text(const std::string& text) { return json::quote(legible(text)).value(); }

std::string xml_text(const std::string& text) {
  std::string escaped;
  for (const char character : legible(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(character) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int{character}) : std::string(1, character);
  }
  return escaped;
}

std::string junit_body(const CaseResult& result) {
  if (result.verdict == Verdict::passed) return {};
  if (!result.failed()) return fmt::format("<skipped message=\"{}\"/>", xml_text(result.detail));
  std::string text = xml_text(result.detail) + "\nCase: " + xml_text(result.folder.string());
  if (!result.shrunk_folder.empty()) {
    text += "\nShrunk: " + xml_text(result.shrunk_folder.string()) + "\n" + xml_text(result.shrunk_detail);
  }
  return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", verdict_name(result.verdict),
                     xml_text(result.explanation.empty() ? result.detail : result.explanation), text);
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array names{"passed", "unsupported", "mismatch", "crashed", "timed_out", "bad_output"};
  return names[static_cast<size_t>(verdict)];
}

int64_t SuiteReport::count(Verdict verdict) const { return std::ranges::count(cases, verdict, &CaseResult::verdict); }
int64_t SuiteReport::failures() const { return std::ranges::count_if(cases, &CaseResult::failed); }

std::string to_json(const SuiteReport& report) {
  std::string cases;
  for (const CaseResult& result : report.cases) {
    cases += fmt::format(
        R"({}    {{"name": {}, "op": {}, "verdict": "{}", "detail": {}, "explanation": {}, "folder": {}, )"
        R"("shrunk_folder": {}, "shrunk_detail": {}}})",
        cases.empty() ? "" : ",\n", json_text(result.name), json_text(result.op), verdict_name(result.verdict),
        json_text(result.detail), json_text(result.explanation), json_text(result.folder.string()),
        json_text(result.shrunk_folder.string()), json_text(result.shrunk_detail));
  }
  return fmt::format(
      "{{\n  \"report_version\": 1,\n  \"seed\": {},\n  \"passed\": {},\n  \"failed\": {},\n  \"unsupported\": {},\n"
      "  \"cases\": [\n{}\n  ]\n}}\n",
      report.seed, report.count(Verdict::passed), report.failures(), report.count(Verdict::unsupported), cases);
}

std::string to_junit(const SuiteReport& report) {
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"quantiler\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n",
      report.cases.size(), report.failures(), report.count(Verdict::unsupported));
  for (const CaseResult& result : report.cases) {
    xml += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", xml_text(result.op),
                       xml_text(result.name), junit_body(result));
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace quantiler::driver
