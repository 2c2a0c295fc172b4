// The .qtp file: a program with a format version and a checksum.
#pragma once

#include <quantiler/ir/files.h>
#include <quantiler/ir/program/program.h>

#include <filesystem>

namespace quantiler {

std::vector<std::byte> qtp_bytes(const Program& program);
/// Replaces the file atomically.
void write_qtp(const Program& program, const std::filesystem::path& path);

/// Fails on a file that is damaged, is from a later release, or has a schedule that does not fit its graph.
Program read_qtp(const std::filesystem::path& path);
/// `name` stands for the file in messages.
Program read_qtp(const MappedFile& file, const std::string& name);

}  // namespace quantiler
