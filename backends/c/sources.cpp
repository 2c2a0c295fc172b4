// This reads only our own sources, and relies on their format: a declaration starts in column 0, and a name at file
// scope is used by one file alone, except that of a macro which the file undefines.
#include <quantiler/backends/c/sources.h>
#include <quantiler/ir/error.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace quantiler::c {
namespace {

struct SourceText {
  std::string_view name;
  std::string_view text;
};

constexpr SourceText source_texts[] = {
#include "source_texts.inc"
};

using Names = std::set<std::string, std::less<>>;

bool is_word_character(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

std::string without_comments(std::string_view text) {
  std::string code;
  for (size_t start = text.find("/*"); start != std::string_view::npos; start = text.find("/*")) {
    code.append(text.substr(0, start));
    const size_t end = text.find("*/", start);
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 2);
  }
  return code.append(text);
}

/// Members are left out, as they name nothing at file scope.
Names identifiers_in(std::string_view code) {
  Names names;
  for (size_t start = 0, end = 0; start < code.size(); start = end + 1) {
    for (end = start; end < code.size() && is_word_character(code[end]);) ++end;
    const std::string_view before = code.substr(0, start);
    if (end > start && !before.ends_with('.') && !before.ends_with("->"))
      names.emplace(code.substr(start, end - start));
  }
  return names;
}

std::string word_before(std::string_view code, size_t end) {
  size_t start = end;
  while (start > 0 && is_word_character(code[start - 1])) --start;
  return std::string(code.substr(start, end - start));
}

/// A declaration or a directive, with the comments and blank lines before it.
struct Piece {
  std::string preamble;
  std::string text;
  std::string name;  // Of a function, a constant or a macro with arguments. Anything else goes wherever its file goes.
  Names uses;
  bool is_function = false;
};

Piece make_piece(std::string preamble, std::string text) {
  const std::string code = without_comments(text);
  Piece piece{.preamble = std::move(preamble), .text = std::move(text), .uses = identifiers_in(code)};
  const size_t bracket = code.find_first_of("([");
  if (code.starts_with("#undef ")) {
    piece.name = word_before(code, code.size() - 1);
  } else if (code.starts_with("#define ")) {
    if (bracket < code.find(' ', code.find(' ') + 1)) piece.name = word_before(code, bracket);
  } else if (!code.starts_with('#') && !code.starts_with("typedef ") && !code.starts_with("enum ")) {
    piece.name = word_before(code, bracket);
    piece.is_function = code.at(bracket) == '(';
  }
  return piece;
}

struct File {
  std::vector<std::string> includes;  // Our own, by name.
  std::vector<Piece> pieces;
};

bool is_complete(const std::string& code) {
  if (code.starts_with('#')) return !code.ends_with("\\\n");
  const size_t last = code.find_last_not_of(" \n");
  return std::ranges::count(code, '{') == std::ranges::count(code, '}') && (code[last] == ';' || code[last] == '}');
}

File parse_file(const SourceText& source) {
  File file;
  std::string preamble;
  std::string text;
  for (std::string_view rest = source.text; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (line.starts_with("#include \"")) {
      const size_t end = line.rfind('"');
      const size_t start = line.find_last_of("/\"", end - 1) + 1;
      file.includes.emplace_back(line.substr(start, end - start));
    } else if (text.empty() && (line == "\n" || line.starts_with("/*") || line.starts_with(' '))) {
      if (line != "\n" || !preamble.ends_with("\n\n")) preamble += line;
    } else {
      text += line;
      if (!is_complete(without_comments(text))) continue;
      file.pieces.push_back(make_piece(std::exchange(preamble, {}), std::exchange(text, {})));
    }
  }
  return file;
}

using Files = std::map<std::string, File, std::less<>>;

const Files& all_files() {
  static const Files files = [] {
    Files parsed;
    for (const SourceText& source : source_texts) parsed.emplace(source.name, parse_file(source));
    return parsed;
  }();
  return files;
}

/// Finds what some code needs. What a .c file keeps to itself is seen only from there.
class Selection {
 public:
  explicit Selection(std::string_view code) {
    follow(identifiers_in(without_comments(code)), nullptr);
    while (!pending_.empty()) {
      const auto [piece, file] = pending_.back();
      pending_.pop_back();
      follow(piece->uses, file);
    }
  }

  bool has(const Piece& piece) const { return piece.name.empty() || pieces_.contains(&piece); }
  bool has(const File& file) const { return files_.contains(&file); }

 private:
  void follow(const Names& uses, const File* user) {
    for (const auto& [name, file] : all_files()) {
      for (const Piece& piece : file.pieces) {
        const bool is_private = name.ends_with(".c") && (!piece.is_function || piece.text.starts_with("static "));
        if (!uses.contains(piece.name) || (is_private && &file != user) || !pieces_.insert(&piece).second) continue;
        files_.insert(&file);
        pending_.emplace_back(&piece, &file);
      }
    }
  }

  std::set<const Piece*> pieces_;
  std::set<const File*> files_;
  std::vector<std::pair<const Piece*, const File*>> pending_;
};

std::string selected_text(const File& file, const Selection& selection, std::string_view attribute) {
  std::string text;
  for (const Piece& piece : file.pieces) {
    if (!selection.has(piece)) continue;
    text += piece.preamble;
    if (piece.is_function && !attribute.empty()) text.append(attribute).append(" ");
    if (piece.is_function && !piece.text.starts_with("static ")) text += "static ";
    text += piece.text;
  }
  return text;
}

/// Each file comes after those that it includes.
std::vector<std::string> ordered_names(const Selection& selection) {
  std::vector<std::string> ordered;
  std::vector<std::string> stack;
  for (const auto& [name, file] : all_files()) {
    if (selection.has(file)) stack.insert(stack.begin(), name);
  }
  const auto is_missing = [&](const std::string& name) { return std::ranges::count(ordered, name) == 0; };
  while (!stack.empty()) {
    const std::vector<std::string>& includes = all_files().at(stack.back()).includes;
    if (const auto missing = std::ranges::find_if(includes, is_missing); missing != includes.end()) {
      stack.push_back(*missing);
      continue;
    }
    if (is_missing(stack.back())) ordered.push_back(stack.back());
    stack.pop_back();
  }
  std::ranges::stable_partition(ordered, [](const std::string& name) { return name.ends_with(".h"); });
  return ordered;
}

}  // namespace

std::string sources_for(std::string_view code, std::string_view attribute) {
  const Selection selection(code);
  std::string text;
  for (const std::string& name : ordered_names(selection)) {
    text += fmt::format("\n/* ---- {} ---- */\n{}", name, selected_text(all_files().at(name), selection, attribute));
  }
  return text;
}

bool is_used_in_sources(std::string_view identifier) {
  return std::ranges::any_of(all_files(), [&](const auto& entry) {
    return std::ranges::any_of(entry.second.pieces,
                               [&](const Piece& piece) { return piece.uses.contains(identifier); });
  });
}

}  // namespace quantiler::c
