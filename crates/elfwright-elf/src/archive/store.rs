//! Holds edited members until the index, which comes before them, can be written.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::data::NamedFile;
use crate::plan::Sink;
use crate::spool::spool;
use crate::{Data, Plan, Result};

/// Members stay in memory up to this total, and then share one temporary file.
const MEMORY_BUDGET: u64 = 32 << 20;
/// A larger member is written straight to a temporary file of its own.
const LARGE: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct EditedMembers {
    held: AtomicU64,
    shared: Mutex<Option<Arc<NamedFile>>>,
}

impl EditedMembers {
    pub(super) fn keep(&self, plan: Plan) -> Result<Data> {
        if plan.estimated_size() > LARGE {
            let file = spool()?;
            let len = plan.execute(&*file)?;
            return Ok(Data::in_file(file, len));
        }
        let bytes = plan.into_bytes()?;
        let len = bytes.len() as u64;
        let held_before = self.held.fetch_add(len, Ordering::Relaxed);
        if held_before < MEMORY_BUDGET {
            return Ok(bytes.into());
        }
        let offset = held_before - MEMORY_BUDGET;
        let file = match &mut *self.shared.lock().expect("nothing panics while it is held") {
            Some(file) => file.clone(),
            none => none.insert(spool()?).clone(),
        };
        file.write_at(offset, &bytes)?;
        file.finish()?;
        Ok(Data::in_file(file, offset + len).skip(offset))
    }
}
