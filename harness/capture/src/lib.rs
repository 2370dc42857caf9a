//! Reads, writes and checks gcn2vk captures.
