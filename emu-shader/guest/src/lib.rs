//! Registers, descriptors and formats of GCN 2 and RDNA 2.
