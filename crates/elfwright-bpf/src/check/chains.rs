//! Sums frames along call chains, as `check_max_stack_depth` does. The kernel walks every chain;
//! this visits each function once, after its callees.

use super::certainty::Certainty;
use super::facts::Facts;
use super::flow;
use super::value::Inputs;
use crate::kernel::{Rules, STACK_LIMIT};
use crate::object::{Function, Object, Operation, Reference};
use crate::{Result, graph};

/// Listing more of a chain than this helps no one.
pub(super) const MAX_LISTED: usize = 32;

/// A figure that depends on which code is dead.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    /// If none is.
    pub(super) most: u64,
    /// Whichever way the guards go.
    pub(super) least: u64,
}

/// The worst of the chains that start at a function, by one measure.
#[derive(Clone, Copy, Default)]
pub(super) struct Worst {
    pub(super) total: Bounds,
    /// What it comes to even if the function itself is dead: the kernel sums before it prunes.
    if_dead: u64,
    /// The instruction that the chain continues at, and its callee.
    pub(super) next: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    pub(super) depth: Bounds,
    pub(super) bytes: Worst,
    pub(super) frames: Worst,
    /// Of the functions below it at which the count starts again, the one with the most frames.
    pub(super) recount: Option<usize>,
    /// The bytes of the callers of a subprogram that makes a tail call.
    pub(super) under_tail_call: Option<Worst>,
    /// The largest single frame on any chain.
    pub(super) largest_frame: u64,
    /// 1 if the verifier rejects an instruction in it or below it.
    pub(super) fault: Bounds,
    /// Whether there is a cycle or an undefined call in it or below it, be that dead or not.
    pub(super) is_unloadable: bool,
    /// A call in it that closes a cycle.
    pub(super) recursion: Option<(usize, usize)>,
}

pub(super) struct Graph<'a> {
    pub(super) object: &'a Object,
    pub(super) rules: Rules,
    /// Callees first.
    pub(super) order: Vec<usize>,
    pub(super) facts: Vec<Facts>,
    /// What the verifier may know exactly within each function.
    known: Vec<Inputs>,
    pub(super) summaries: Vec<Summary>,
}

impl<'a> Graph<'a> {
    pub(super) fn of(object: &'a Object, rules: Rules) -> Result<Self> {
        let (functions, count) = (&object.functions, object.functions.len());
        let programs = (0..count).filter(|&id| functions[id].is_program());
        let callees = |id: usize| functions[id].callees().map(|(_, callee)| callee);
        let order = graph::postorder(programs.chain(0..count), callees);

        let mut facts: Vec<_> = functions.iter().map(|_| None).collect();
        for &id in &order {
            facts[id] = Some(flow::analyse(&functions[id], &facts)?);
        }
        let facts = facts.into_iter().flatten().collect();
        let (known, summaries) = (vec![Inputs::SETTINGS; count], vec![Summary::default(); count]);
        let mut graph = Self { object, rules, order, facts, known, summaries };
        graph.find_known_arguments();
        let ranks = graph::ranks(count, &graph.order);
        for rank in 0..count {
            let id = graph.order[rank];
            graph.summaries[id] = graph.summarise(id, |callee| ranks[callee] < rank);
        }
        Ok(graph)
    }

    /// A static function is verified anew for each call, with what its caller knows.
    fn find_known_arguments(&mut self) {
        for &caller in self.order.iter().rev() {
            let calls = self.facts[caller].calls.iter();
            for call in calls.filter(|call| !self.object.functions[call.callee].is_global) {
                for (index, inputs) in call.arguments.into_iter().enumerate() {
                    if inputs.is_some_and(|inputs| inputs.is_within(self.known[caller])) {
                        self.known[call.callee] =
                            self.known[call.callee].with(Inputs::argument(index));
                    }
                }
            }
        }
    }

    pub(super) fn certainty(&self, id: usize) -> Certainty<'_> {
        Certainty::new(&self.facts[id].blocks, self.known[id])
    }

    /// The calls and the callbacks that run on this function's stack.
    pub(super) fn nested_calls(&self, id: usize) -> impl Iterator<Item = (usize, usize)> {
        let function = &self.object.functions[id];
        function.callees().filter(move |&(at, callee)| {
            let is_call = matches!(function.code[at].operation(), Operation::Call(_));
            is_call || !self.facts[id].deferred.contains_key(&callee)
        })
    }

    fn summarise(&self, id: usize, is_summarised: impl Fn(usize) -> bool) -> Summary {
        let (function, facts) = (&self.object.functions[id], &self.facts[id]);
        let depths = facts.touches.iter().map(|touch| (touch.at, touch.depth()));
        let depth = Bounds { most: facts.depth(), least: self.certainty(id).heaviest(depths) };
        let (calls, cycles): (Vec<_>, Vec<_>) =
            self.nested_calls(id).partition(|&(_, callee)| is_summarised(callee));
        let below = |measure: &dyn Fn(usize) -> Option<Worst>| -> Vec<_> {
            calls.iter().filter_map(|&(at, callee)| Some((at, callee, measure(callee)?))).collect()
        };

        let charged = [depth.most, depth.least, 0].map(|depth| self.rules.charge(depth));
        let tail_calls = below(&|callee| {
            let makes_one = self.facts[callee].tail_call.map(|_| Worst::default());
            self.summaries[callee].under_tail_call.or(makes_one)
        });

        let outside = facts.touches.iter().filter(|it| it.excess() > 0 || it.depth() > STACK_LIMIT);
        let faults = |of: fn(Bounds) -> u64| {
            let in_callees = calls.iter().map(move |&(at, id)| (at, of(self.summaries[id].fault)));
            outside.clone().map(|touch| (touch.at, 1)).chain(in_callees)
        };
        let is_unloadable = !cycles.is_empty()
            || self.undefined_calls(function).next().is_some()
            || calls.iter().any(|&(_, callee)| self.summaries[callee].is_unloadable);
        let fault = Bounds {
            most: faults(|fault| fault.most).map(|(_, it)| it).fold(0, u64::max),
            least: self.certainty(id).heaviest(faults(|fault| fault.least)),
        };
        let largest = calls.iter().map(|&(_, callee)| self.summaries[callee].largest_frame);
        let recounts = |callee: usize| {
            self.rules.recounts_at_globals && self.object.functions[callee].is_global
        };
        let frames = below(&|callee| (!recounts(callee)).then(|| self.summaries[callee].frames));
        let starts = calls.iter().flat_map(|&(_, callee)| {
            self.summaries[callee].recount.into_iter().chain(recounts(callee).then_some(callee))
        });
        Summary {
            depth,
            recount: starts.max_by_key(|&start| self.summaries[start].frames.total.most),
            bytes: self.worst(id, charged, &below(&|callee| Some(self.summaries[callee].bytes))),
            frames: self.worst(id, [1; 3], &frames),
            under_tail_call: (!tail_calls.is_empty()).then(|| self.worst(id, charged, &tail_calls)),
            largest_frame: largest.fold(depth.most, u64::max),
            fault,
            is_unloadable,
            recursion: cycles.first().copied(),
        }
    }

    /// `own` is the function's share: at most, at least, and if it is dead.
    fn worst(&self, id: usize, own: [u64; 3], calls: &[(usize, usize, Worst)]) -> Worst {
        let heaviest = calls.iter().rev().max_by_key(|(.., below)| below.total.most);
        let if_dead = calls.iter().map(|(.., below)| below.if_dead).max().unwrap_or(0);
        let weights = calls.iter().map(|&(at, _, below)| (at, below.total.least));
        let least = own[1] + self.certainty(id).heaviest(weights).max(if_dead);
        let is_always_verified =
            self.object.functions[id].is_global && self.rules.verifies_dead_globals;
        Worst {
            total: Bounds { most: own[0] + heaviest.map_or(0, |(.., it)| it.total.most), least },
            if_dead: if is_always_verified { least } else { own[2] + if_dead },
            next: heaviest.map(|&(at, callee, _)| (at, callee)),
        }
    }

    /// The functions along the worst chain from `id`.
    pub(super) fn chain(&self, id: usize, measure: fn(&Summary) -> Option<Worst>) -> Vec<usize> {
        let next = |&id: &usize| Some(measure(&self.summaries[id])?.next?.1);
        std::iter::successors(Some(id), next).take(MAX_LISTED).collect()
    }

    /// Calls that no loader can resolve. A prototype leaves a BTF extern behind, which for one of
    /// the C library's functions does not mean that anything will define it.
    pub(super) fn undefined_calls<'f>(
        &self,
        function: &'f Function,
    ) -> impl Iterator<Item = (usize, &'f str)> {
        let is_declared = |name: &String| {
            let btf = self.object.btf.as_ref();
            btf.is_some_and(|btf| {
                btf.kfuncs.contains(name) || (btf.externs.contains(name) && !is_libc(name))
            })
        };
        function.references.iter().filter_map(move |(&at, reference)| {
            match (reference, function.code[at].operation()) {
                (Reference::Extern(name), Operation::Call(_)) if !is_declared(name) => {
                    Some((at, &**name))
                }
                _ => None,
            }
        })
    }
}

fn is_libc(name: &str) -> bool {
    const NAMES: &str = "abort atoi bcmp bzero calloc free malloc memchr memcmp memcpy memmove \
        memset printf puts snprintf sprintf strcat strchr strcmp strcpy strlen strncat strncmp \
        strncpy strnlen strrchr strstr";
    NAMES.split(' ').any(|known| known == name)
}
