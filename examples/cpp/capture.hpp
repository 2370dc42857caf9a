// Stands in for the guest: reads a capture, as shaders-corpus/FORMAT.md describes it, and checks what came out.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>
#include <vector>

using Json = nlohmann::json;

inline uint64_t hex(const std::string& text) { return std::stoull(text, nullptr, 16); }

struct Capture {
    Json json;
    std::vector<char> blob;

    explicit Capture(const std::filesystem::path& folder) {
        std::ifstream text(folder / "case.json"), bytes(folder / "data.bin", std::ios::binary);
        if (!text || !bytes) throw std::runtime_error(folder.string() + " has no case.json or no data.bin");
        json = Json::parse(text);
        blob.assign(std::istreambuf_iterator<char>(bytes), {});
    }

    // The bytes that an entry's "data" names.
    std::span<const char> data(const Json& entry) const {
        const size_t offset = entry.at("data").at(0), length = entry.at("data").at(1);
        if (offset > blob.size() || length > blob.size() - offset) throw std::runtime_error("data.bin is too short");
        return {blob.data() + offset, length};
    }

    // Whether `got` is what an entry of "expect" asks for.
    bool matches(const Json& expect, std::span<const char> got) const {
        const std::string element = expect.at("element");
        if (element == "u8") return matches_as<uint8_t>(expect, got);
        if (element == "u32") return matches_as<uint32_t>(expect, got);
        if (element == "f32") return matches_as<float>(expect, got);
        throw std::runtime_error("this example does not compare " + element);
    }

private:
    template <class Element>
    bool matches_as(const Json& expect, std::span<const char> got) const {
        const auto want = data(expect);
        if (got.size() < want.size()) return false;
        const double abs = expect.value("abs", 0.0), rel = expect.value("rel", 0.0);
        size_t wrong = 0;
        for (size_t at = 0; at + sizeof(Element) <= want.size(); at += sizeof(Element)) {
            Element a, b;
            std::memcpy(&a, &got[at], sizeof a);
            std::memcpy(&b, &want[at], sizeof b);
            const bool near = a == b || std::abs(double(a) - double(b)) <= abs + rel * std::abs(double(b));
            wrong += !near && !(std::isnan(double(a)) && std::isnan(double(b)));
        }
        return wrong <= expect.value("outliers", size_t{0});
    }
};
