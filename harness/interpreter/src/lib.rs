//! A reference interpreter for GCN 2 and RDNA 2 compute shaders.
