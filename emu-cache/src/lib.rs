//! A persistent, content-addressed cache for shaders and pipelines.
