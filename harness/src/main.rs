//! The `gcn2vk` command.

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use gcn2vk::commands::Cli;
use gcn2vk::emulator::DeviceError;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::FmtSpan;

fn main() -> ExitCode {
    let cli = Cli::parse();
    tracing_subscriber::fmt()
        .with_env_filter(
            EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,emu_gpu::sites=error")),
        )
        .with_span_events(FmtSpan::CLOSE)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();
    match cli.run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        // The reader has seen enough, as `head` does.
        Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(std::io::ErrorKind::BrokenPipe) => {
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {}", gcn2vk::commands::describe(&error));
            ExitCode::from(if error.is::<DeviceError>() { 2 } else { 1 })
        }
    }
}
