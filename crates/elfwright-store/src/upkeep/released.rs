//! What `remove` tells `gc`.
//!
//! A dwz file that nothing needs may be there for programs that are published elsewhere, and a new
//! blob that nothing names may be that of a publisher from before there were pins. Neither doubt
//! holds for what a removed build has used.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::layout::{RELEASED, is_nonce, last_part};
use crate::runtime::random;
use crate::store::Writer;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Released {
    /// Their keys.
    pub(super) blobs: BTreeSet<String>,
    /// The keys of their records.
    pub(super) dwz_files: BTreeSet<String>,
}

impl Released {
    pub(super) fn write(&self, writer: &Writer) -> Result<()> {
        if !self.blobs.is_empty() || !self.dwz_files.is_empty() {
            let json = serde_json::to_vec(self).expect("it has no map keys");
            writer.create(&format!("{RELEASED}/{:016x}", random()), json)?;
        }
        Ok(())
    }

    /// All notes as one, and their keys.
    pub(super) fn read_all(writer: &Writer) -> Result<(Self, Vec<String>)> {
        let (store, mut all, mut keys) = (writer.store, Self::default(), Vec::new());
        for listed in store.list(RELEASED, "") {
            let key = listed?.key;
            if is_nonce(last_part(&key))
                && let Some(note) = store.block_on(store.json::<Self>(&key))?
            {
                all.blobs.extend(note.blobs);
                all.dwz_files.extend(note.dwz_files);
                keys.push(key);
            }
        }
        Ok((all, keys))
    }
}
