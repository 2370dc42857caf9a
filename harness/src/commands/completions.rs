//! `gcn2vk completions`.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;

use super::Cli;

/// Prints the script that completes gcn2vk's arguments in a shell
#[derive(clap::Args)]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

/// Writes the script to standard output.
pub fn run(arguments: &Arguments) -> Result<()> {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "gcn2vk", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
