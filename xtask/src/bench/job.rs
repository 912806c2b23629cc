//! What a benchmark is made of.

/// One task on one input, done by elfwright and by each peer.
///
/// Commands run in an empty folder, with the release build and the newest peers first on `PATH`.
/// Whatever is in that folder afterwards counts as the output.
#[derive(Default)]
pub(super) struct Job {
    pub(super) name: String,
    pub(super) input: String,
    /// A shell script that runs before each timed run.
    pub(super) prepare: String,
    /// The first is elfwright.
    pub(super) contenders: Vec<Contender>,
    /// The least that any tool must do, such as `cp` of the output.
    pub(super) floor: Option<Contender>,
    /// A shell script that must succeed on elfwright's output.
    pub(super) check: String,
    pub(super) goals: Vec<Goal>,
    /// Whether a contender's commands are alternatives, whose median counts, and not steps that add up.
    pub(super) takes_median: bool,
}

pub(super) struct Contender {
    pub(super) name: &'static str,
    /// Split into words as by a shell, but run without one, so that its start-up is not timed.
    /// A command may end in `< FILE`.
    pub(super) commands: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// At least this many times as fast as the fastest peer; or, if the job has a floor, within 15% of it.
    Speedup(f64),
    /// At most this many times as slow as the fastest peer.
    AtMostTimes(f64),
    /// Output at most 1% larger than this peer's.
    AsSmallAs(&'static str),
    /// No more memory than the fastest peer.
    NoMoreMemory,
    /// At most this share of the first peer's memory.
    MemoryShare(f64),
    /// At most this many MiB resident.
    MemoryMiB(u64),
    /// Adds to the floor's time at most this share of what the first peer adds.
    AddsShare(f64),
    /// Adds at most this much to the floor's time.
    AddsMilliseconds(u64),
    /// Output at most this share of the first peer's.
    SizeShare(f64),
}

impl Job {
    pub(super) fn title(&self) -> String {
        format!("{}, {}", self.name, self.input)
    }
}

impl Contender {
    pub(super) fn new(
        name: &'static str,
        commands: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { name, commands: commands.into_iter().map(Into::into).collect() }
    }
}
