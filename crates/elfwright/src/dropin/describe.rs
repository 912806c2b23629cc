//! The flag tables as clap sees them, for `--help`, completions and man pages. It parses nothing:
//! clap cannot read a command line as `getopt_long` does.

use clap::{Arg, ArgAction, Command, ValueHint};
use elfwright_objcopy::{Flag, Takes, Tool, supported_flags};

pub(super) fn command(tool: Tool) -> Command {
    let (files, example) = match tool {
        Tool::Objcopy => (
            Arg::new("files").value_names(["INPUT", "OUTPUT"]).num_args(1..=2),
            "--only-keep-debug --compress-debug-sections app app.debug",
        ),
        Tool::Strip => (Arg::new("FILE").num_args(1..), "--strip-unneeded -R .comment libfoo.so"),
        Tool::EuStrip => (Arg::new("FILE").num_args(1..), "--remove-comment -f app.debug app"),
    };
    let name = tool.name();
    Command::new(name)
        .disable_help_flag(true)
        .arg(
            files
                .required(true)
                .value_hint(ValueHint::FilePath)
                .help("Or @FILE, to read arguments"),
        )
        .args(supported_flags(tool).map(option))
        .after_help(format!("Example:\n  elfwright {name} {example}"))
}

fn option(flag: &Flag) -> Arg {
    let mut longs = flag.names.iter().filter_map(|name| name.strip_prefix("--"));
    let mut shorts = flag.names.iter().filter_map(|name| name[1..].parse::<char>().ok());
    let named = Arg::new(flag.names[0])
        .help(flag.help)
        .long(longs.next())
        .visible_aliases(longs)
        .short(shorts.next())
        .visible_short_aliases(shorts);
    match flag.takes {
        Takes::Nothing => named.action(ArgAction::SetTrue),
        Takes::Value(what) => named.value_name(what),
        Takes::Optional(what) => named.value_name(what).num_args(0..=1).require_equals(true),
    }
}
