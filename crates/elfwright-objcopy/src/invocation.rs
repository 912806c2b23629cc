//! Which tool is called, and whose defaults apply.

use elfwright_elf::Platform;
use elfwright_elf::rules::Dialect;

/// The tools that share the flag tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// GNU's or LLVM's objcopy.
    Objcopy,
    /// GNU's or LLVM's strip.
    Strip,
    /// elfutils' strip.
    EuStrip,
}

impl Tool {
    /// Its name, without any prefix.
    pub fn name(self) -> &'static str {
        match self {
            Self::Objcopy => "objcopy",
            Self::Strip => "strip",
            Self::EuStrip => "eu-strip",
        }
    }
}

/// A tool, and what the name that it was called by says about its defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invocation {
    /// The tool.
    pub tool: Tool,
    /// Whom to follow where GNU and LLVM differ.
    pub dialect: Dialect,
    /// What the format `default` stands for.
    pub(crate) platform: Option<Platform>,
}

impl Invocation {
    /// The tool under its plain name.
    pub fn new(tool: Tool) -> Self {
        Self::named(tool, tool.name())
    }

    /// The tool under a name such as `llvm-strip-22` or `aarch64-linux-gnu-objcopy`.
    pub fn named(tool: Tool, program: &str) -> Self {
        let is_llvm = tool != Tool::EuStrip && program.split('-').any(|word| word == "llvm");
        Self {
            tool,
            dialect: if is_llvm { Dialect::Llvm } else { Dialect::Gnu },
            platform: Platform::by_triple(program).or_else(Platform::host),
        }
    }

    pub(crate) fn is_llvm(self) -> bool {
        self.dialect == Dialect::Llvm
    }
}
