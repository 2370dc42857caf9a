//! Translates GCN 2 and RDNA 2 shaders to SPIR-V.
