#include <quantiler/ir/formats/npz.h>
#include <quantiler/tools/driver/internal/callbacks.h>
#include <quantiler/tools/driver/internal/file_names.h>
#include <quantiler/tools/driver/internal/handles.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

namespace fs = std::filesystem;

bool is_data_file(const fs::path& path) { return extension_of(path) == ".npy" || extension_of(path) == ".npz"; }

std::vector<std::string> files_in(const fs::path& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    // macOS leaves a hidden "._name.npy" beside each file that it copies.
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    std::error_code unreadable;
    if (is_data_file(*entry) && !is_hidden && !entry->is_directory(unreadable)) files.push_back(entry->path());
  }
  if (error) fail("{}: cannot list the folder: {}", folder.string(), error.message());
  if (files.empty()) fail("{}: the folder holds no .npy or .npz file", folder.string());
  std::ranges::sort(files, naturally_before);
  return files;
}

DataFile open_file(const std::string& path) {
  if (extension_of(path) == ".npy") {
    return {path, std::nullopt, [path](const std::string& /*key*/) { return NpyReader::open(path); }};
  }
  const auto archive = std::make_shared<NpzReader>(path);
  return {path, archive->names(), [archive](const std::string& key) { return archive->open(key); }};
}

/// The bytes of an .npy file, so that tensors in memory follow the rules for files.
ByteStream as_npy(const Tensor& tensor) {
  const auto read = [tensor, header = npy_header(tensor.dtype(), tensor.shape()),
                     position = size_t{0}](std::span<std::byte> into) mutable {
    // A reader never asks for the header and the elements at once.
    const std::span<const std::byte> rest = position < header.size()
                                                ? std::as_bytes(std::span(header)).subspan(position)
                                                : tensor.bytes().subspan(position - header.size());
    std::ranges::copy(rest.first(into.size()), into.begin());
    position += into.size();
  };
  return {npy_header_bytes + tensor.bytes().size(), read};
}

DataFile in_memory(std::string name, NamedTensors tensors) {
  DataFile file{.name = name};
  const bool is_lone = tensors.size() == 1 && tensors.contains("");
  if (!is_lone) {
    file.keys.emplace();
    for (const auto& entry : tensors) file.keys->push_back(entry.first);
  }
  file.open = [name = std::move(name), tensors = std::move(tensors), is_lone](const std::string& key) {
    const std::string where = fmt::format("{}: '{}'", name, key);
    const Tensor& tensor = tensors.at(is_lone ? "" : key);
    if (tensor.dtype() == DType::unknown) fail("{} is a tensor that holds nothing", where);
    return NpyReader(as_npy(tensor), where);
  };
  return file;
}

}  // namespace

Data Data::open(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail("{}: cannot read it: {}", path.string(), error.message());
  if (!fs::is_directory(status) && !is_data_file(path)) {
    fail("{}: data must be an .npz file, an .npy file, or a folder of them", path.string());
  }
  const std::vector<std::string> files = fs::is_directory(status) ? files_in(path) : std::vector{path.string()};
  const auto open = [files](size_t index) { return open_file(files[index]); };
  return Data(std::make_shared<const Impl>(Impl{path.string(), files.size(), open}));
}

Data Data::from_tensors(NamedTensors tensors) {
  DataFile file = in_memory("the data", std::move(tensors));
  return Data(std::make_shared<const Impl>(Impl{file.name, 1, [file](size_t /*index*/) { return file; }}));
}

Data Data::from_tensor(Tensor tensor) { return from_tensors({{"", std::move(tensor)}}); }

Data Data::from_batches(int64_t count, std::function<NamedTensors(int64_t index)> batch) {
  if (count < 1) fail("the data holds no samples: it has {} batches", count);
  if (!batch) fail("the data has no function to make its batches");
  auto open = [make = std::move(batch)](size_t index) {
    return in_memory(fmt::format("batch {}", index), call_back(make, static_cast<int64_t>(index)));
  };
  return Data(std::make_shared<const Impl>(Impl{.name = "the data",
                                                .file_count = static_cast<size_t>(count),
                                                .open = std::move(open),
                                                .is_made_on_demand = true}));
}

}  // namespace quantiler::driver
