//! The examples at the end of `--help`.

/// The arguments of each example, and what it does. Its first word is its subcommand.
const EXAMPLES: &[(&str, &str)] = &[
    ("run captures", "Replay every capture in a folder, and compare the output"),
    ("run captures --validate --html report.html", "The same under the validation layer, with a report"),
    ("run captures/compute --engine interpreter", "Run the guest code itself, without a GPU"),
    ("translate my-capture --out spirv", "Write a capture's SPIR-V and bindings"),
    ("inspect my-capture", "See its guest code beside what it became"),
    ("disasm code.bin --isa gfx10.3 --wave 32", "Print raw guest code"),
    ("disasm module.spv", "Print SPIR-V"),
    ("scan dumps --json report.json", "Find which of an emulator's dumped shaders translate"),
    ("diff my-capture", "Find where a translation departs from the interpreter"),
    ("generate --check --count 1000 --out failures", "Test the translator on random programs"),
    ("prewarm --cache my-game", "Compile a game's pipelines before playing"),
    ("prewarm --cache my-game --shard 1/2", "Do the first half of that work"),
    ("cache stats --cache my-game", "Count a cache's shaders and pipelines"),
    ("cache export --cache my-game records.db", "Write its guest records to a file"),
    ("cache merge --cache my-game records.db", "Take the guest records of such a file"),
    ("report 1.json 2.json --junit results.xml", "Join the results of two shards"),
    ("bench translate captures", "Time the translator"),
    ("bench lookup captures/graphics --through-c", "Time a warm draw, through Rust and through C"),
    ("completions bash", "Print the completions for bash"),
];

fn subcommand_of(arguments: &str) -> &str {
    arguments.split(' ').next().unwrap_or_default()
}

fn section(wanted: impl Fn(usize, &str) -> bool) -> String {
    let chosen = EXAMPLES.iter().enumerate().filter(|&(index, (arguments, _))| wanted(index, subcommand_of(arguments)));
    chosen.fold("Examples:".into(), |text, (_, (arguments, what))| format!("{text}\n  # {what}\n  gcn2vk {arguments}"))
}

/// The examples of one subcommand.
pub(super) fn of(subcommand: &str) -> String {
    section(|_, name| name == subcommand)
}

/// The first example of the subcommands that most users need.
pub(super) fn overview() -> String {
    let is_first =
        |index: usize, name: &str| EXAMPLES[..index].iter().all(|(earlier, _)| subcommand_of(earlier) != name);
    section(|index, name| ["run", "translate", "scan", "prewarm"].contains(&name) && is_first(index, name))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::commands::Cli;

    #[test]
    fn each_subcommand_shows_examples_and_all_of_them_parse() {
        for (arguments, _) in EXAMPLES {
            let words = ["gcn2vk"].into_iter().chain(arguments.split(' '));
            assert_eq!(Cli::try_parse_from(words).err().map(|error| error.to_string()), None);
        }
        for subcommand in Cli::command().get_subcommands_mut() {
            let example = format!("\n  gcn2vk {} ", subcommand.get_name());
            assert!(subcommand.render_help().to_string().contains(&example), "no example of {subcommand}");
        }
    }
}
