//! A parallel map whose results are consumed in order, with a bound on those that wait.
//!
//! Each lane takes the next item, works on it and leaves the result in a queue. Whichever lane
//! finds the oldest result ready consumes it, so no thread is set aside for that. A lane sleeps
//! only when the window is full, and then waits for a lane that is running: this cannot deadlock
//! inside a busy pool.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::Result;

struct Queue<T, C> {
    ready: BTreeMap<usize, Result<T>>,
    /// Items that are taken, or about to be, and not yet consumed.
    in_flight: usize,
    next: usize,
    /// Absent while a lane is using it.
    consume: Option<C>,
    outcome: Result<()>,
    stopped: bool,
}

struct Shared<T, C> {
    queue: Mutex<Queue<T, C>>,
    room: Condvar,
    window: usize,
}

/// Runs `work` on `lanes` threads, each with its own state, and stops at the first error in order.
pub(super) fn ordered<Item, State: Default, T: Send>(
    lanes: usize,
    items: impl Iterator<Item = Result<Item>> + Send,
    work: impl Fn(&mut State, Item) -> Result<T> + Sync,
    consume: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let items = Mutex::new(items.enumerate());
    let queue = Queue {
        ready: BTreeMap::new(),
        in_flight: 0,
        next: 0,
        consume: Some(consume),
        outcome: Ok(()),
        stopped: false,
    };
    let shared = Shared { queue: Mutex::new(queue), room: Condvar::new(), window: 2 * lanes + 8 };
    let lane = || {
        let _stop_others_when_done = StopOnDrop(&shared);
        let mut state = State::default();
        while shared.reserve() {
            let Some((index, item)) = lock(&items).next() else { break };
            shared.deliver(index, item.and_then(|item| work(&mut state, item)));
        }
    };
    if lanes > 1 {
        rayon::in_place_scope(|scope| {
            (1..lanes).for_each(|_| scope.spawn(|_| lane()));
            lane();
        });
    } else {
        lane();
    }
    std::mem::replace(&mut lock(&shared.queue).outcome, Ok(()))
}

impl<T, C: FnMut(T) -> Result<()>> Shared<T, C> {
    /// Waits for room in the window; false if there is nothing more to take.
    fn reserve(&self) -> bool {
        let is_full = |queue: &mut Queue<T, C>| !queue.stopped && queue.in_flight >= self.window;
        let mut queue = self
            .room
            .wait_while(lock(&self.queue), is_full)
            .unwrap_or_else(PoisonError::into_inner);
        queue.in_flight += 1;
        !queue.stopped
    }

    fn deliver(&self, index: usize, result: Result<T>) {
        let mut queue = lock(&self.queue);
        queue.ready.insert(index, result);
        let Some(mut consume) = queue.consume.take() else { return };
        loop {
            let next = queue.next;
            let Some(result) = queue.ready.remove(&next) else { break };
            drop(queue);
            let outcome = result.and_then(&mut consume);
            queue = lock(&self.queue);
            if outcome.is_err() {
                (queue.outcome, queue.stopped) = (outcome, true);
                return;
            }
            queue.next += 1;
            queue.in_flight -= 1;
            self.room.notify_one();
        }
        queue.consume = Some(consume);
    }
}

/// A lane ends when the items run out, on an error or by a panic. In each case no more are to be
/// taken, and none of the other lanes may be left asleep.
struct StopOnDrop<'a, T, C>(&'a Shared<T, C>);

impl<T, C> Drop for StopOnDrop<'_, T, C> {
    fn drop(&mut self) {
        lock(&self.0.queue).stopped = true;
        self.0.room.notify_all();
    }
}

/// The scope passes on a lane's panic, so poisoning adds nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_arrive_in_order_up_to_the_first_error() {
        let mut seen = Vec::new();
        let work = |(): &mut (), item: u32| match item {
            5000.. => Err(Error::malformed(item)),
            _ => Ok(item),
        };
        let outcome = ordered(8, (0..9000).map(Ok), work, |item| {
            seen.push(item);
            Ok(())
        });
        assert_eq!(outcome.unwrap_err().to_string(), "5000");
        assert_eq!(seen, Vec::from_iter(0..5000));
    }
}
