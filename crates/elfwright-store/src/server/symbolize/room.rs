//! A bound on the memory of all requests that are arriving or waiting, and of answers on their way.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::Failure;

const SIZE: usize = 512 << 20;

/// Counts the bytes that are free.
pub(super) struct Room(Arc<AtomicUsize>);

/// A part of the room, which is free again when this is dropped.
pub(super) struct Claim {
    free: Arc<AtomicUsize>,
    size: usize,
}

struct Held {
    bytes: Vec<u8>,
    _claim: Claim,
}

impl Room {
    pub(super) fn new() -> Self {
        Self(Arc::new(SIZE.into()))
    }

    /// An empty one.
    pub(super) fn claim(&self) -> Claim {
        Claim { free: self.0.clone(), size: 0 }
    }
}

impl Claim {
    /// It does not wait, as all the others might be waiting to grow too.
    pub(super) fn resize(&mut self, size: usize) -> Result<(), Failure> {
        let exchange = |free: usize| (free + self.size).checked_sub(size);
        self.free.fetch_update(Relaxed, Relaxed, exchange).map_err(|_| Failure::Busy)?;
        self.size = size;
        Ok(())
    }

    /// `bytes` count until the last of them has been sent.
    pub(super) fn hold(mut self, bytes: Vec<u8>) -> Result<Bytes, Failure> {
        self.resize(bytes.len())?;
        Ok(Bytes::from_owner(Held { bytes, _claim: self }))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.free.fetch_add(self.size, Relaxed);
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_takes_room_until_it_is_gone() {
        let room = Room::new();
        let (answer, mut request) = (room.claim().hold(vec![0; 10]), room.claim());
        assert!(request.resize(SIZE - 10).is_ok() && request.resize(SIZE - 9).is_err());
        drop(answer);
        assert!(request.resize(SIZE).is_ok());
    }
}
