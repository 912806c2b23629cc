//! The results as a Markdown table.

use std::time::Duration;

use super::job::{Goal, Job};
use super::measure::{Measured, Sample};

pub(super) const MIB: f64 = (1 << 20) as f64;

pub(super) fn table(results: &[(&Job, Measured)]) -> String {
    let header = "| Job | Input | elfwright | Peers | Speed-up | Peak MiB (fastest peer) | Output MiB (first peer) | Goals |\n\
                  |---|---|--:|---|--:|--:|--:|---|\n";
    results.iter().fold(header.to_owned(), |table, (job, measured)| table + &row(job, measured))
}

fn row(job: &Job, measured: &Measured) -> String {
    let (ours, peers) = measured.contenders.split_first().expect("elfwright is a contender");
    let fastest = peers.iter().min_by_key(|peer| peer.time).expect("a job has a peer");
    let speedup = fastest.time.div_duration_f64(ours.time);
    let others = job.contenders[1..].iter().zip(peers).chain(job.floor.iter().zip(&measured.floor));
    let others: Vec<_> =
        others.map(|(peer, sample)| format!("{} {}", peer.name, time(sample.time))).collect();
    let goals: Vec<_> = job.goals.iter().map(|&goal| judge(goal, job, measured, speedup)).collect();
    let beside = |peer: &Sample, field: fn(&Sample) -> u64, decimals| {
        format!("{:.decimals$} ({:.decimals$})", field(ours) as f64 / MIB, field(peer) as f64 / MIB)
    };
    format!(
        "| {} | {} | {} | {} | {speedup:.1}x | {} | {} | {} |\n",
        job.name,
        job.input,
        time(ours.time),
        others.join(", "),
        beside(fastest, |sample| sample.peak_memory, 0),
        beside(&peers[0], |sample| sample.output_size, 2),
        goals.join("; "),
    )
}

fn judge(goal: Goal, job: &Job, measured: &Measured, speedup: f64) -> String {
    let (ours, peer) = (measured.contenders[0], measured.contenders[1]);
    let added = |by: Sample| by.time.saturating_sub(measured.floor.expect("it has a floor").time);
    let size_beside = |peer| {
        let index = job
            .contenders
            .iter()
            .position(|contender| contender.name == peer)
            .expect("it is a peer");
        ours.output_size as f64 / measured.contenders[index].output_size as f64
    };
    let (what, is_met) = match (goal, measured.floor) {
        (Goal::Speedup(wanted), Some(floor)) if speedup < wanted => {
            let of_floor = ours.time.div_duration_f64(floor.time);
            (format!("{wanted}x or the floor ({of_floor:.2} of it)"), of_floor <= 1.15)
        }
        (Goal::Speedup(wanted), _) => (format!("{wanted}x"), speedup >= wanted),
        (Goal::AtMostTimes(limit), _) => {
            (format!("{limit}x the time ({:.2})", speedup.recip()), speedup.recip() <= limit)
        }
        (Goal::AsSmallAs(peer), _) => {
            (format!("size {:+.1}%", 100.0 * (size_beside(peer) - 1.0)), size_beside(peer) <= 1.01)
        }
        (Goal::NoMoreMemory, _) => {
            let fastest = measured.contenders[1..]
                .iter()
                .min_by_key(|peer| peer.time)
                .expect("a job has a peer");
            ("memory".into(), ours.peak_memory <= fastest.peak_memory)
        }
        (Goal::AddsShare(limit), _) => {
            let share = added(ours).div_duration_f64(added(peer));
            (format!("adds {share:.2} of the peer's, {limit:.2}"), share <= limit)
        }
        (Goal::AddsMilliseconds(limit), _) => (
            format!("adds {}, {limit} ms", time(added(ours))),
            added(ours).as_millis() <= limit.into(),
        ),
        (Goal::SizeShare(limit), _) => {
            let share = ours.output_size as f64 / peer.output_size as f64;
            (format!("{share:.3} of the size, {limit}"), share <= limit)
        }
        (Goal::MemoryShare(limit), _) => {
            let share = ours.peak_memory as f64 / peer.peak_memory as f64;
            (format!("{share:.2} of the memory, {limit}"), share <= limit)
        }
        (Goal::MemoryMiB(limit), _) => (format!("{limit} MiB"), ours.peak_memory <= limit << 20),
    };
    verdict(&what, is_met)
}

pub(super) fn verdict(what: &str, is_met: bool) -> String {
    if is_met { format!("{what} met") } else { format!("**{what} missed**") }
}

pub(super) fn time(duration: Duration) -> String {
    match duration.as_secs_f64() * 1000.0 {
        milliseconds @ ..10.0 => format!("{milliseconds:.1} ms"),
        milliseconds @ ..1000.0 => format!("{milliseconds:.0} ms"),
        milliseconds => format!("{:.2} s", milliseconds / 1000.0),
    }
}
