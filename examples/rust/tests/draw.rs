//! The example draws the right picture, and the validation layer, which prints to standard output, is silent.

use std::process::Command;

#[test]
fn it_draws_a_textured_triangle_of_each_generation() {
    for name in ["gfx7-aco", "gfx10-aco-w32"] {
        let output = Command::new(env!("CARGO_BIN_EXE_draw-capture"))
            .arg(format!("../../shaders-corpus/captures/graphics/textured_triangle.{name}"))
            .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "pass\n", "{}", String::from_utf8_lossy(&output.stderr));
    }
}
