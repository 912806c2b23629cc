//! Where each moved local lies, and how many slots there must be.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph;
use crate::program_type::{WithoutStorage, is_reentrant};
use crate::rewrite::{Local, Rewriter};

/// The kernel's limit on a per-CPU value.
pub(super) const MAX_ENTRY: u64 = 32 << 10;
/// The word that says whether a slot is taken.
pub(super) const HEADER: u64 = 8;

/// The runs that may be under way on one CPU, if any program can be entered again.
const MAX_RUNS: u64 = 32;
/// Otherwise a program runs at most once in each of a task, a softirq, an interrupt and an NMI.
const CONTEXTS: u64 = 4;
/// The kernel stops a packet that has been redirected in a circle well before this.
const MAX_PACKET_RUNS: u64 = 16;

pub(in crate::rewrite) struct ScratchLayout {
    /// By function.
    pub(super) frames: BTreeMap<usize, MovedFrame>,
    /// By the function of a program.
    pub(super) claims: BTreeMap<usize, Claim>,
    /// On each CPU.
    pub(super) slots: u64,
    /// How many of them runs may reserve. The rest are set aside for XDP and tc.
    pub(super) reservable: u64,
}

/// The moved locals of one function, which share a slot.
pub(super) struct MovedFrame {
    pub(super) size: u64,
    pub(super) offsets: Vec<(Local, u64)>,
    /// The programs that reach it.
    pub(super) programs: Vec<usize>,
}

/// What one program needs for a run.
pub(super) struct Claim {
    /// In the busy map.
    pub(super) key: usize,
    /// The most slots that a run holds at once.
    pub(super) slots: u64,
    pub(super) without_storage: WithoutStorage,
    /// Whether a run that can reserve no slot allocates its storage instead.
    pub(super) may_allocate: bool,
}

impl Claim {
    pub(super) fn reserves(&self) -> bool {
        self.without_storage != WithoutStorage::CannotHappen
    }
}

impl ScratchLayout {
    pub(in crate::rewrite) fn new(rewriter: &Rewriter, moved: &BTreeSet<Local>) -> Self {
        let mut frames = BTreeMap::new();
        for &local in moved {
            let empty = MovedFrame { size: HEADER, offsets: Vec::new(), programs: Vec::new() };
            let frame = frames.entry(local.function).or_insert(empty);
            frame.offsets.push((local, frame.size));
            frame.size += rewriter.room(local);
        }
        let calls = &rewriter.calls;
        let leads_there = calls.leads_to(frames.keys().copied());
        let callees = |id: usize| calls.callees[id].iter().copied().filter(|&it| leads_there[it]);
        let is_reentrant =
            |id: usize| rewriter.module.functions[id].section().is_some_and(is_reentrant);

        let (mut claims, mut held) = (BTreeMap::new(), vec![0; leads_there.len()]);
        for &(program, _) in calls.programs.iter().filter(|&&(id, _)| leads_there[id]) {
            let reached = graph::postorder([program], callees);
            for &id in &reached {
                held[id] = callees(id).map(|it| held[it]).max().unwrap_or(0);
                if let Some(frame) = frames.get_mut(&id) {
                    frame.programs.push(program);
                    held[id] += 1;
                }
            }
            let is_alone = reached == [program];
            let claim = Claim {
                key: claims.len(),
                slots: held[program],
                without_storage: rewriter.without_storage(program).unwrap_or(WithoutStorage::Skip),
                may_allocate: is_alone && is_reentrant(program) && rewriter.kernel.can_allocate(),
            };
            claims.insert(program, claim);
        }

        let most_held = |reserves: bool| {
            let claims = claims.values().filter(|it| it.reserves() == reserves);
            claims.map(|it| it.slots).max().unwrap_or(0)
        };
        let runs = match claims.keys().any(|&id| is_reentrant(id)) {
            true => MAX_RUNS,
            false => MAX_RUNS.min(CONTEXTS * claims.len() as u64),
        };
        let reservable = runs * most_held(true);
        let slots = reservable + MAX_PACKET_RUNS * most_held(false);
        Self { frames, claims, slots, reservable }
    }
}

impl Rewriter<'_> {
    /// The bytes that a moved local gets. A kernel struct has room to grow to twice its size.
    pub(in crate::rewrite) fn room(&self, local: Local) -> u64 {
        let description = &self.locals.all[&local];
        let size = description.size.next_multiple_of(8);
        if description.relocated_at.is_some() {
            (2 * size).min(MAX_ENTRY - HEADER).max(size)
        } else {
            size
        }
    }

    pub(super) fn without_storage(&self, program: usize) -> Option<WithoutStorage> {
        WithoutStorage::of(self.module.functions[program].section()?)
    }
}
